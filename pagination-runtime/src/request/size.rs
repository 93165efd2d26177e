//! How many rows a request gets.

use crate::error::{Error, ErrorKind, Result};
use crate::model::ModelInfo;

#[derive(Debug, Clone, Copy)]
pub(crate) struct SizePolicy {
    pub default: u32,
    pub max: u32,
    pub reject: bool,
}

impl SizePolicy {
    pub(crate) fn of(info: &ModelInfo) -> Self {
        Self { default: info.default_size, max: info.max_size, reject: false }
    }

    /// A request for 0 rows is one for the default.
    pub(crate) fn resolve(self, requested: u32) -> Result<u32> {
        if self.default == 0 || self.max == 0 {
            return Err(Error::unsupported("`default_size` and `max_size` have to be at least 1"));
        }
        if self.reject && requested > self.max {
            return Err(Error::new(
                ErrorKind::InvalidPageSize,
                format!("the page size has to be at most {}", self.max),
            ));
        }
        Ok(if requested == 0 { self.default } else { requested }.min(self.max))
    }
}
