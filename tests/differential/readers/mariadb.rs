//! MariaDB's readers: those of MySQL, and its own UUID.

use super::every::reader::prelude::*;
use crate::models::uuids::uuids;

pub fn of(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Uuid => nullable!(Uuid, uuids::plain),
        _ => super::shared_readers::of(declared),
    }
}

pub fn of_id(declared: Declared) -> Vec<Reader> {
    match declared {
        Declared::Uuid => id!(uuids),
        _ => super::shared_readers::of_id(declared),
    }
}
