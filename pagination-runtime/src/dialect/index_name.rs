//! The names of the indexes that the library advises.

use sha2::{Digest, Sha256};

/// PostgreSQL cuts longer names short, and MySQL refuses them.
const MAX_NAME_LEN: usize = 63;

/// The name is made from the definition, so that two different indexes never share one, and a
/// statement can name its index without asking the database.
pub(crate) fn index_name(table: &str, columns: &str, condition: &str) -> String {
    fit(slug(&format!("{table} {columns} {condition} idx")))
}

/// The letters and digits of `text` in lower case, with one `_` for each run of anything else.
pub(crate) fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// Ends a name that is too long in a hash of the whole.
pub(crate) fn fit(name: String) -> String {
    if name.len() <= MAX_NAME_LEN {
        return name;
    }
    let hash = Sha256::digest(&name);
    format!("{}_{:08x}", &name[..MAX_NAME_LEN - 9], u32::from_be_bytes(std::array::from_fn(|i| hash[i])))
}
