//! Joins manifest.json and schema.json into the one text that the host reads from the library.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=manifest.json");
    println!("cargo:rerun-if-changed=schema.json");
    let manifest = fs::read_to_string("manifest.json")?;
    let schema = fs::read_to_string("schema.json")?;
    let unclosed = manifest
        .trim_end()
        .strip_suffix('}')
        .ok_or("manifest.json is not an object")?;
    let joined = format!("{unclosed}, \"schema\": {schema}}}");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("manifest"), joined)?;
    Ok(())
}
