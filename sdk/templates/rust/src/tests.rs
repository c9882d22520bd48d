//! Drives the plugin through its C ABI, under a host that only notes what it is asked.

use crate::abi::*;
use crate::{culvert_plugin_entry, host, TYPE_NAME};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString};
use std::mem::{size_of, zeroed};
use std::os::raw::{c_char, c_void};
use std::ptr::{addr_of, addr_of_mut, null, null_mut};
use std::rc::Rc;

const TAKEN_PORT: i64 = 80;

/// The host's side of one proxy: the plugin gets it as its `Entry` and its `Service`.
#[derive(Default)]
struct Notes {
    leases: Rc<()>,
    listener: Cell<Option<(OnStream, *mut c_void)>>,
    announced: RefCell<String>,
    forwarded: RefCell<Vec<*mut Stream>>,
}

impl Notes {
    fn opaque(&self) -> *mut c_void {
        self as *const Notes as *mut c_void
    }

    unsafe fn of<'a>(opaque: *mut c_void) -> &'a Notes {
        &*opaque.cast()
    }
}

unsafe fn string(text: Text) -> String {
    String::from_utf8_lossy(std::slice::from_raw_parts(text.data.cast(), text.size)).into()
}

unsafe extern "C" fn listen(
    entry: *mut Entry,
    port: *mut u16,
    on_user: OnStream,
    context: *mut c_void,
    _: *mut Error,
) -> *mut Handle {
    if i64::from(*port) == TAKEN_PORT {
        return null_mut();
    }
    Notes::of(entry).listener.set(Some((on_user, context)));
    host::into_handle(Notes::of(entry).leases.clone())
}

unsafe extern "C" fn announce(entry: *mut Entry, address: Text) {
    Notes::of(entry).announced.replace(string(address));
}

unsafe extern "C" fn forward_user(entry: *mut Entry, user: *mut Stream) {
    Notes::of(entry).forwarded.borrow_mut().push(user);
}

unsafe extern "C" fn forward_work(service: *mut Service, work: *mut Stream, _: *const Endpoints) {
    Notes::of(service).forwarded.borrow_mut().push(work);
}

/// An object here is a list of integers by name.
type Object = Vec<(&'static str, i64)>;

unsafe extern "C" fn member(object: *const Value, key: Text) -> *const Value {
    let found = (*object.cast::<Object>())
        .iter()
        .find(|each| each.0 == string(key));
    found.map_or(null(), |each| addr_of!(each.1).cast())
}

unsafe extern "C" fn integer(value: *const Value) -> i64 {
    value.cast::<i64>().as_ref().copied().unwrap_or(0)
}

/// A table's entry that these tests do not expect to be called.
macro_rules! unexpected {
    ($($argument:ty),* => $result:ty) => {{
        unsafe extern "C" fn fail($(_: $argument),*) -> $result {
            panic!("the test's host lacks this function")
        }
        fail
    }};
}

static PROXY_HOST: ProxyHost = ProxyHost {
    size: size_of::<ProxyHost>() as u32,
    listen,
    announce,
    forward_user,
    request_work: unexpected!(*mut Entry, *const Endpoints, OnOutcome, *mut c_void => *mut Handle),
    forward_work,
    listen_shared: unexpected!(
        *mut Entry, u16, Text, Router, OnStream, *mut c_void, *mut Error => *mut Handle
    ),
};

static VALUES: Values = Values {
    size: size_of::<Values>() as u32,
    member,
    count: unexpected!(*const Value => usize),
    element: unexpected!(*const Value, usize => *const Value),
    key: unexpected!(*const Value, usize => Text),
    text: unexpected!(*const Value => Text),
    integer,
    number: unexpected!(*const Value => f64),
};

unsafe extern "C" fn find(interface_id: *const c_char) -> *const c_void {
    match CStr::from_ptr(interface_id).to_bytes_with_nul() {
        PROXY_HOST_ID => addr_of!(PROXY_HOST).cast(),
        VALUES_ID => addr_of!(VALUES).cast(),
        _ => null(),
    }
}

unsafe fn proxy_type() -> &'static Proxy {
    let size = size_of::<Host>() as u32;
    let plugin = culvert_plugin_entry(&Host { size, find }).unwrap();
    let name = CString::new(TYPE_NAME).unwrap();
    let table = (plugin.find)(PROXY_ID.as_ptr().cast(), name.as_ptr());
    table.cast::<Proxy>().as_ref().unwrap()
}

unsafe fn open_entry(notes: &Notes, port: i64) -> Option<host::Owned> {
    let keys: Object = vec![("remotePort", port)];
    let open = proxy_type().open_entry;
    let entry = open(notes.opaque(), addr_of!(keys).cast(), null(), &mut zeroed());
    (!entry.is_null()).then(|| host::Owned(entry))
}

#[test]
fn holds_its_port_while_it_is_open() {
    let notes = Notes::default();
    let entry = unsafe { open_entry(&notes, 6000) };
    assert_eq!(*notes.announced.borrow(), ":6000");
    assert_eq!(Rc::strong_count(&notes.leases), 2);
    drop(entry);
    assert_eq!(Rc::strong_count(&notes.leases), 1);
}

#[test]
fn is_refused_with_its_port() {
    assert!(unsafe { open_entry(&Notes::default(), TAKEN_PORT) }.is_none());
}

#[test]
fn forwards_on_both_ends() {
    let (server, client) = (Notes::default(), Notes::default());
    let mut any_address = 0u8;
    let stream: *mut Stream = addr_of_mut!(any_address).cast();
    unsafe {
        let _entry = open_entry(&server, 6000);
        let (on_user, context) = server.listener.get().unwrap();
        on_user(context, stream);

        let open = proxy_type().open_service;
        let service = host::Owned(open(client.opaque(), null(), &mut zeroed()));
        (proxy_type().serve)(service.0, stream, &zeroed());
    }
    assert_eq!(*server.forwarded.borrow(), [stream]);
    assert_eq!(*client.forwarded.borrow(), [stream]);
}
