//! The part of Culvert's C ABI that a proxy type uses. The headers in `culvert/abi/` have the
//! contract of each item, under the same name with `culvert_` before it.

use std::os::raw::{c_char, c_void};

pub const PROXY_ID: &[u8] = b"culvert.proxy/1\0";
pub const PROXY_HOST_ID: &[u8] = b"culvert.proxy-host/1\0";
pub const VALUES_ID: &[u8] = b"culvert.values/1\0";

// Only ever behind a pointer.
pub type Entry = c_void;
pub type Service = c_void;
pub type Stream = c_void;
pub type Value = c_void;

pub type OnStream = unsafe extern "C" fn(*mut c_void, *mut Stream);
pub type OnOutcome = unsafe extern "C" fn(*mut c_void, *mut Stream, Text);
pub type Router = unsafe extern "C" fn(Text, *mut c_char, usize) -> i64;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text {
    pub data: *const c_char,
    pub size: usize,
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Text {
            data: text.as_ptr().cast(),
            size: text.len(),
        }
    }
}

#[repr(C)]
pub struct Handle {
    pub release: unsafe extern "C" fn(*mut Handle),
}

#[repr(C)]
pub struct Error {
    pub message: [c_char; 512],
}

#[repr(C)]
pub struct Address {
    pub ip: [u8; 16],
    pub port: u16,
}

#[repr(C)]
pub struct Endpoints {
    pub source: Address,
    pub destination: Address,
}

#[repr(C)]
pub struct Host {
    pub size: u32,
    pub find: unsafe extern "C" fn(*const c_char) -> *const c_void,
}

#[repr(C)]
pub struct Plugin {
    pub size: u32,
    pub find: unsafe extern "C" fn(*const c_char, *const c_char) -> *const c_void,
    pub loose_objects: Option<unsafe extern "C" fn() -> u64>,
}

#[repr(C)]
pub struct Values {
    pub size: u32,
    pub member: unsafe extern "C" fn(*const Value, Text) -> *const Value,
    pub count: unsafe extern "C" fn(*const Value) -> usize,
    pub element: unsafe extern "C" fn(*const Value, usize) -> *const Value,
    pub key: unsafe extern "C" fn(*const Value, usize) -> Text,
    pub text: unsafe extern "C" fn(*const Value) -> Text,
    pub integer: unsafe extern "C" fn(*const Value) -> i64,
    pub number: unsafe extern "C" fn(*const Value) -> f64,
}

#[repr(C)]
pub struct Proxy {
    pub size: u32,
    pub open_entry:
        unsafe extern "C" fn(*mut Entry, *const Value, *const Value, *mut Error) -> *mut Handle,
    pub open_service: unsafe extern "C" fn(*mut Service, *const Value, *mut Error) -> *mut Handle,
    pub serve: unsafe extern "C" fn(*mut Handle, *mut Stream, *const Endpoints),
}

#[repr(C)]
pub struct ProxyHost {
    pub size: u32,
    pub listen: unsafe extern "C" fn(
        *mut Entry,
        *mut u16,
        OnStream,
        *mut c_void,
        *mut Error,
    ) -> *mut Handle,
    pub announce: unsafe extern "C" fn(*mut Entry, Text),
    pub forward_user: unsafe extern "C" fn(*mut Entry, *mut Stream),
    pub request_work:
        unsafe extern "C" fn(*mut Entry, *const Endpoints, OnOutcome, *mut c_void) -> *mut Handle,
    pub forward_work: unsafe extern "C" fn(*mut Service, *mut Stream, *const Endpoints),
    pub listen_shared: unsafe extern "C" fn(
        *mut Entry,
        u16,
        Text,
        Router,
        OnStream,
        *mut c_void,
        *mut Error,
    ) -> *mut Handle,
}
