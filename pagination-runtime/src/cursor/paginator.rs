//! The secrets and settings that tokens are made with.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::typed::{Cursor, declared_ordering};
use crate::error::{Error, Result};
use crate::model::{IntoScope, Paginate};
use crate::token::{Keyring, Token, TokenContext};
use crate::value::{DirectedPosition, Position, pack};
use crate::{fingerprint, memo};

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
pub struct Paginator(pub(crate) Arc<Keyring>);

impl Paginator {
    /// A paginator that signs with `secret`, which is 32 or more random bytes.
    ///
    /// # Errors
    /// `weak_secret` if it is shorter.
    pub fn new(secret: &[u8]) -> Result<Self> {
        Ok(Self(Arc::new(Keyring::new(secret)?)))
    }

    /// Also accepts tokens signed with `secret`, without ever signing with it. Call it once for
    /// each secret on its way in or out.
    ///
    /// # Errors
    /// `weak_secret` if it is under 32 bytes.
    pub fn also_verify(mut self, secret: &[u8]) -> Result<Self> {
        Arc::make_mut(&mut self.0).also_verify(secret)?;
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

    #[cfg(not(feature = "encryption"))]
    #[doc(hidden)]
    pub fn encrypt(self) -> Self
    where
        for<'any> Self: crate::model::NeedsEncryption,
    {
        self
    }

    /// Signs a typed cursor, as the token for the rows after it.
    ///
    /// The token is valid for a listing with this scope and this
    /// [`filter_key`](crate::Listing::filter_key). The key `&()` also stands for a query of the
    /// bare table. A model without a tenant has the scope `()`.
    ///
    /// This call and [`verify`](Self::verify) have no database, so they see no SQL and no bound value.
    /// They know the scope as serde writes it, and a key's `select_expression` by its Rust source. If that
    /// expression's values vary, put them in the `filter_key`.
    ///
    /// # Errors
    /// `cursor_too_large` if the keys do not fit in a token.
    pub fn sign<C: Cursor>(
        &self,
        cursor: &C,
        scope: impl IntoScope<<C::Model as Paginate>::Scope>,
        filter_key: &(impl Serialize + ?Sized),
    ) -> Result<Token> {
        let context = context_of::<C>(&scope.into_scope(), filter_key)?;
        self.0.seal(&context, &DirectedPosition::typed_payload(cursor)?, || {
            let info = C::Model::INFO;
            let key = Position::typed(cursor).map_or(0, |position| position.largest());
            info.fields[info.orderings[declared_ordering::<C>()][key].field].name.to_owned()
        })
    }

    /// Verifies a token from [`sign`](Self::sign) or from a page, and returns its typed cursor.
    ///
    /// # Errors
    /// The same client errors as a load with that token.
    pub fn verify<C: Cursor>(
        &self,
        token: impl AsRef<str>,
        scope: impl IntoScope<<C::Model as Paginate>::Scope>,
        filter_key: &(impl Serialize + ?Sized),
    ) -> Result<C> {
        let payload = self.0.open(&context_of::<C>(&scope.into_scope(), filter_key)?, token.as_ref())?;
        DirectedPosition::typed_cursor(&payload).ok_or_else(Error::query_changed)
    }
}

fn context_of<C: Cursor>(
    scope: &impl Serialize,
    filter_key: &(impl Serialize + ?Sized),
) -> Result<TokenContext> {
    let info = C::Model::INFO;
    let ordering =
        memo::of::<C, Rc<[u8]>>(|| fingerprint::of_declared(info, declared_ordering::<C>()).into());
    let mut input = Vec::with_capacity(128);
    input.extend_from_slice(&ordering);
    fingerprint::write_filter_key(filter_key, &mut input)?;
    Ok(fingerprint::binding(info, pack(scope)?, input))
}

impl fmt::Debug for Paginator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paginator")
            .field("lifetime", &self.0.lifetime)
            .field("max_token_len", &self.0.max_token_len)
            .finish_non_exhaustive()
    }
}
