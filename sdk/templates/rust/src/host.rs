//! The way to the host's tables, and handles in both directions.

use crate::abi::{self, Handle, Host, ProxyHost, Values};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

static PROXY_HOST: AtomicPtr<ProxyHost> = AtomicPtr::new(null_mut());
static VALUES: AtomicPtr<Values> = AtomicPtr::new(null_mut());

/// Looks the tables up, and tells whether the host has them all. Comes before all else here.
pub unsafe fn attach(host: &Host) -> bool {
    let proxies = (host.find)(abi::PROXY_HOST_ID.as_ptr().cast());
    let values = (host.find)(abi::VALUES_ID.as_ptr().cast());
    PROXY_HOST.store(proxies as *mut ProxyHost, Ordering::Release);
    VALUES.store(values as *mut Values, Ordering::Release);
    !proxies.is_null() && !values.is_null()
}

pub unsafe fn proxies() -> &'static ProxyHost {
    &*PROXY_HOST.load(Ordering::Acquire)
}

pub unsafe fn values() -> &'static Values {
    &*VALUES.load(Ordering::Acquire)
}

/// A handle from the host, released on drop.
pub struct Owned(pub *mut Handle);

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { ((*self.0).release)(self.0) }
    }
}

#[repr(C)]
struct Boxed<T> {
    handle: Handle,
    value: T,
}

/// A handle for the host, whose release drops `value`.
pub fn into_handle<T>(value: T) -> *mut Handle {
    unsafe extern "C" fn release<T>(handle: *mut Handle) {
        drop(Box::from_raw(handle.cast::<Boxed<T>>()));
    }
    let handle = Handle {
        release: release::<T>,
    };
    Box::into_raw(Box::new(Boxed { handle, value })).cast()
}

/// The value behind a handle from `into_handle::<T>`.
pub unsafe fn from_handle<'a, T>(handle: *mut Handle) -> &'a T {
    &(*handle.cast::<Boxed<T>>()).value
}
