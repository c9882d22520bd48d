//! The `newtype` proxy type: a public port whose users are relayed to a local service.

pub mod abi;
mod host;
#[cfg(test)]
mod tests;

use abi::{Endpoints, Entry, Error, Handle, Host, Plugin, Proxy, Service, Stream, Value};
use std::ffi::CStr;
use std::mem::size_of;
use std::os::raw::{c_char, c_void};
use std::ptr::{addr_of, null, null_mut};

const TYPE_NAME: &str = "newtype";

/// The server's half of one proxy. It holds the port until the host releases it.
unsafe extern "C" fn open_entry(
    entry: *mut Entry,
    proxy: *const Value,
    _server_config: *const Value,
    error: *mut Error,
) -> *mut Handle {
    let values = host::values();
    let mut port = (values.integer)((values.member)(proxy, "remotePort".into())) as u16;
    let lease = (host::proxies().listen)(entry, &mut port, on_user, entry, error);
    if lease.is_null() {
        return null_mut();
    }
    (host::proxies().announce)(entry, format!(":{port}").as_str().into());
    host::into_handle(host::Owned(lease))
}

/// Look at the user here, or wrap the stream.
unsafe extern "C" fn on_user(entry: *mut c_void, user: *mut Stream) {
    (host::proxies().forward_user)(entry, user);
}

/// The client's half of one proxy. Several threads may use it at once.
unsafe extern "C" fn open_service(
    service: *mut Service,
    _proxy: *const Value,
    _error: *mut Error,
) -> *mut Handle {
    host::into_handle(service)
}

unsafe extern "C" fn serve(handle: *mut Handle, work: *mut Stream, user: *const Endpoints) {
    (host::proxies().forward_work)(*host::from_handle::<*mut Service>(handle), work, user);
}

unsafe extern "C" fn find(interface_id: *const c_char, name: *const c_char) -> *const c_void {
    static PROXY: Proxy = Proxy {
        size: size_of::<Proxy>() as u32,
        open_entry,
        open_service,
        serve,
    };
    let is_proxy = CStr::from_ptr(interface_id).to_bytes_with_nul() == abi::PROXY_ID;
    if is_proxy && CStr::from_ptr(name).to_str() == Ok(TYPE_NAME) {
        addr_of!(PROXY).cast()
    } else {
        null()
    }
}

/// # Safety
///
/// `host` and its tables live as long as the process.
#[no_mangle]
pub unsafe extern "C" fn culvert_plugin_entry(host: &Host) -> Option<&'static Plugin> {
    static PLUGIN: Plugin = Plugin {
        size: size_of::<Plugin>() as u32,
        find,
        loose_objects: None,
    };
    // Older Rust lets the linker drop a section that no code reads, even one that is `#[used]`.
    MANIFEST.as_ptr().read_volatile();
    host::attach(host).then_some(&PLUGIN)
}

#[used]
#[link_section = ".culvert.manifest"]
static MANIFEST: [u8; include_bytes!(concat!(env!("OUT_DIR"), "/manifest")).len()] =
    *include_bytes!(concat!(env!("OUT_DIR"), "/manifest"));
