//! Keeps what is the same for every page of a type, since a generic function has no statics.
//!
//! Each thread has its own copy, so that no request waits for another, and threads seldom count
//! references to one value. It holds one value for each pair of types, so it stays small.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::BTreeMap;

thread_local! {
    static KEPT: RefCell<BTreeMap<(TypeId, TypeId), Box<dyn Any>>> = const { RefCell::new(BTreeMap::new()) };
}

/// The `T` that is kept for `key`. The map is gone while a thread's other locals are dropped.
pub(crate) fn get<T: Clone + 'static>(key: TypeId) -> Option<T> {
    KEPT.try_with(|kept| kept.borrow().get(&(key, TypeId::of::<T>()))?.downcast_ref().cloned()).ok()?
}

pub(crate) fn keep<T: Clone + 'static>(key: TypeId, value: T) -> T {
    let _ = KEPT.try_with(|kept| kept.borrow_mut().insert((key, TypeId::of::<T>()), Box::new(value.clone())));
    value
}

/// The `T` of the type `Key`, which `make` gives the first time.
pub(crate) fn of<Key: 'static, T: Clone + 'static>(make: impl FnOnce() -> T) -> T {
    get(TypeId::of::<Key>()).unwrap_or_else(|| keep(TypeId::of::<Key>(), make()))
}
