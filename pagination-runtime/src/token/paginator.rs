//! The secrets and settings that tokens are made with.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::secret::Secret;
use crate::Result;

/// Signs and verifies tokens. Make one at start-up; clones share it.
///
/// ```
/// use std::time::Duration;
/// use pagination_runtime::Paginator;
///
/// # let (secret, last_secret) = ([1; 32], [2; 32]);
/// let paginator = Paginator::new(&secret)?
///     .also_verify(&last_secret)?
///     .expire_after(Duration::from_secs(24 * 60 * 60));
/// # Ok::<(), pagination_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Paginator(pub(super) Arc<Settings>);

#[derive(Clone)]
pub(super) struct Settings {
    pub current: Secret,
    others: Vec<Secret>,
    lifetime: Option<Duration>,
    clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
    max_token_len: usize,
    encrypt: bool,
}

impl Paginator {
    /// A paginator that signs with `secret`, which is 32 or more random bytes.
    ///
    /// # Errors
    /// `weak_secret` if it is shorter.
    pub fn new(secret: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(Settings {
            current: Secret::new(secret)?,
            others: Vec::new(),
            lifetime: None,
            clock: Arc::new(SystemTime::now),
            max_token_len: 4096,
            encrypt: false,
        })))
    }

    /// Also accepts tokens signed with `secret`, without ever signing with it. Call it once for
    /// each secret on its way in or out.
    ///
    /// # Errors
    /// `weak_secret` if it is under 32 bytes.
    pub fn also_verify(mut self, secret: &[u8]) -> Result<Self> {
        Arc::make_mut(&mut self.0).others.push(Secret::new(secret)?);
        Ok(self)
    }

    /// Makes the lists' tokens expire `lifetime` after they are issued, rounded up to a whole
    /// second. Tokens issued without an expiry, and every feed token, stay valid.
    #[must_use]
    pub fn expire_after(mut self, lifetime: Duration) -> Self {
        Arc::make_mut(&mut self.0).lifetime = Some(lifetime);
        self
    }

    /// Replaces the system clock that expiry is measured on.
    #[must_use]
    pub fn clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Arc::make_mut(&mut self.0).clock = Arc::new(clock);
        self
    }

    /// Sets the longest token to issue or accept, in characters. The default is 4,096.
    #[must_use]
    pub fn max_token_len(mut self, characters: usize) -> Self {
        Arc::make_mut(&mut self.0).max_token_len = characters;
        self
    }

    /// Encrypts the keys in every token. Readable tokens that were issued before stay valid.
    #[cfg(feature = "encryption")]
    #[must_use]
    pub fn encrypt(mut self) -> Self {
        Arc::make_mut(&mut self.0).encrypt = true;
        self
    }

    /// Whether every token is encrypted. A model can still require it for its own.
    pub(crate) fn encrypts(&self) -> bool {
        self.0.encrypt
    }

    pub(crate) fn lifetime(&self) -> Option<Duration> {
        self.0.lifetime
    }

    pub(crate) fn token_limit(&self) -> usize {
        self.0.max_token_len
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        std::iter::once(&self.0.current).chain(&self.0.others)
    }

    fn since_epoch(&self) -> Duration {
        (self.0.clock)().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }

    pub(super) fn unix_time(&self) -> u64 {
        self.since_epoch().as_secs()
    }

    /// The Unix time at which a token issued now expires.
    pub(super) fn expiry(&self) -> Option<u64> {
        let end = self.lifetime()?.saturating_add(self.since_epoch());
        Some(end.as_secs().saturating_add(u64::from(end.subsec_nanos() > 0)))
    }
}

impl fmt::Debug for Paginator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paginator")
            .field("lifetime", &self.0.lifetime)
            .field("max_token_len", &self.0.max_token_len)
            .finish_non_exhaustive()
    }
}
