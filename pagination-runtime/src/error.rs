//! The one error type, and its stable codes.

use std::borrow::Cow;
use std::fmt;

use diesel::result::DeserializeFieldError;
#[cfg(feature = "registry")]
use pagination_sync_protocol::CommandError;
use pagination_sync_protocol::ResyncReason;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! error_kinds {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $status:literal;)*) => {
        /// The cause of an [`Error`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])* #[doc = concat!("\n\nCode `", $code, "`, status ", $status, ".")] $name,)*
        }

        impl ErrorKind {
            /// Every kind.
            pub const ALL: &'static [Self] = &[$(Self::$name),*];

            /// The code that clients match on. It never changes.
            pub const fn code(self) -> &'static str {
                match self { $(Self::$name => $code,)* }
            }

            /// The HTTP status to answer with.
            pub const fn status(self) -> u16 {
                match self { $(Self::$name => $status,)* }
            }
        }
    };
}

error_kinds! {
    /// The text is not a token.
    MalformedCursor = "malformed_cursor", 400;
    /// The token has a format that this build cannot read.
    UnsupportedVersion = "unsupported_version", 400;
    /// The token was altered, signed with an unknown secret, or issued to another tenant or caller.
    InvalidSignature = "invalid_signature", 400;
    /// The token is past its expiry time.
    ExpiredCursor = "expired_cursor", 400;
    /// The token belongs to another list or feed.
    WrongResource = "wrong_resource", 400;
    /// The token was issued under another sort or filter.
    QueryChanged = "query_changed", 400;
    /// The page size is negative, not a number, or over a maximum that rejects.
    InvalidPageSize = "invalid_page_size", 400;
    /// No ordering has that name, or a field is not one that clients may sort by.
    UnknownSort = "unknown_sort", 400;
    /// A parameter is repeated, or belongs to another kind of request.
    InvalidParameter = "invalid_parameter", 400;
    /// The page number is not a whole number from 1 up.
    InvalidPageNumber = "invalid_page_number", 400;
    /// The numbered page starts past the list's depth ceiling.
    PageTooDeep = "page_too_deep", 400;
    /// The row that a page was to start from, or to surround, was not found.
    RowNotFound = "row_not_found", 404;
    /// The caller may not read this resource.
    Forbidden = "forbidden", 403;
    /// No feed has that name.
    UnknownResource = "unknown_resource", 404;
    /// The feed cannot continue safely from this cursor. The client drops its copy and starts again.
    ResyncRequired = "resync_required", 410;
    /// The feed's triggers or bookkeeping are missing, or need an operator after a restore.
    FeedUnavailable = "feed_unavailable", 500;
    /// The query cannot be paged correctly as it is written.
    UnsupportedQuery = "unsupported_query", 500;
    /// Two rows with one key lie on either side of a page edge.
    DuplicateKey = "duplicate_key", 500;
    /// A row's keys do not fit in a token.
    CursorTooLarge = "cursor_too_large", 500;
    /// A secret is too short.
    WeakSecret = "weak_secret", 500;
    /// The database failed, or returned a row that could not be read.
    Database = "database_error", 500;
    /// The application's own, from [`Error::other`]. One from [`Error::custom`] has this kind too, with
    /// a code and a status of its own.
    Application = "application_error", 500;
    /// The body of a request is not a command of the sync protocol.
    InvalidRequest = "invalid_request", 400;
    /// The command is of a version of the protocol that this build does not have.
    UnsupportedProtocol = "unsupported_protocol", 400;
    /// The command has too many bytes, or too many writes.
    RequestTooLarge = "request_too_large", 413;
    /// The registry takes no writes.
    NoMutations = "no_mutations", 404;
    /// The writes of a push do not follow one another.
    WriteGap = "write_gap", 400;
    /// The client belongs to another caller.
    ForeignClient = "foreign_client", 403;
    /// The client was never registered in this database, or has been forgotten.
    UnknownClient = "unknown_client", 409;
    /// The database lacks writes that it has acknowledged, as after a restore.
    WritesLost = "writes_lost", 409;
    /// The database has other writes under the numbers of a push.
    ClientReused = "client_reused", 409;
}

/// Why a page could not be served.
///
/// The message names the cause and never repeats a secret, a tenant or a key value. A database's
/// own message may hold any of those, so it is the [`source`](std::error::Error::source) instead.
pub struct Error(Box<Detail>);

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// It is boxed, so that a `Result` is hardly larger than its value.
struct Detail {
    kind: ErrorKind,
    message: Cow<'static, str>,
    /// The application's status and code, in place of the kind's.
    own: Option<(u16, &'static str)>,
    reason: Option<ResyncReason>,
    last_write: Option<u64>,
    source: Option<AnyError>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        let message = message.into();
        Self(Box::new(Detail { kind, message, own: None, reason: None, last_write: None, source: None }))
    }

    /// A refusal of your own, to return where this crate takes an [`Error`]: from a handler, or from
    /// the closure of a Relay connection. It reaches the client as this crate's errors do, so the
    /// message is withheld if the status is 500 or more. A status that is no error's becomes 500.
    ///
    /// ```
    /// let error = pagination_runtime::Error::custom(404, "no_such_project", "no project has that id");
    /// assert_eq!((error.status(), error.code()), (404, "no_such_project"));
    /// ```
    pub fn custom(status: u16, code: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        let status = if (400..600).contains(&status) { status } else { 500 };
        let mut error = Self::new(ErrorKind::Application, message);
        error.0.own = Some((status, code));
        error
    }

    /// A failure of your own, such as a pool's: `pool.get().map_err(Error::other)?`. The client gets
    /// `application_error` and the status 500, and the log gets the source.
    pub fn other(source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Application, "the application failed").with_source(source)
    }

    /// Sets the error that caused this one. [`downcast_ref`](Self::downcast_ref) gives it back.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into());
        self
    }

    /// The error that caused this one, if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        std::error::Error::source(self)?.downcast_ref()
    }

    pub(crate) fn unsupported(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorKind::UnsupportedQuery, message)
    }

    #[cfg(feature = "sync")]
    pub(crate) fn resync(reason: ResyncReason, cause: &str) -> Self {
        let message = format!("{cause}; drop the copy and pull again without a cursor");
        let mut error = Self::new(ErrorKind::ResyncRequired, message);
        error.0.reason = Some(reason);
        error
    }

    #[cfg(feature = "registry")]
    pub(crate) fn writes_lost(last_write: u64) -> Self {
        let message = format!("the database has this client's writes only up to number {last_write}");
        let mut error = Self::new(ErrorKind::WritesLost, message);
        error.0.last_write = Some(last_write);
        error
    }

    pub(crate) fn query_changed() -> Self {
        Self::new(
            ErrorKind::QueryChanged,
            "the cursor was issued under another sort or filter; start again from the first page \
             (if the server's filter changes by itself, as a cut-off from the clock does, it needs \
             `filter_key`)",
        )
    }

    pub(crate) fn duplicate_key() -> Self {
        Self::new(
            ErrorKind::DuplicateKey,
            "two rows have the same keys, so a cursor would skip one; if a join repeats rows, filter with \
             `exists` or add the joined table's primary key to the ordering",
        )
    }

    pub(crate) fn unreadable(cause: AnyError) -> Self {
        diesel::result::Error::DeserializationError(cause).into()
    }

    pub(crate) fn unreadable_key(key: &str, cause: AnyError) -> Self {
        let message = format!("a value of the key `{key}` could not be read as its Rust type");
        Self::new(ErrorKind::Database, message).caused_by(Self::unreadable(cause))
    }

    /// Keeps the database's error of `cause` as the source.
    pub(crate) fn caused_by(mut self, cause: Self) -> Self {
        self.0.source = cause.0.source;
        self
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The stable code of the cause, such as `"invalid_signature"`.
    pub fn code(&self) -> &'static str {
        self.0.own.map_or(self.0.kind.code(), |(_, code)| code)
    }

    /// The HTTP status to answer with.
    pub fn status(&self) -> u16 {
        self.0.own.map_or(self.0.kind.status(), |(status, _)| status)
    }

    /// Why the client has to start again. Every `resync_required` has one, and no other error does.
    pub fn resync_reason(&self) -> Option<ResyncReason> {
        self.0.reason
    }

    /// The number of the last write that the database has. Every `writes_lost` has one, and no other error does.
    pub fn last_write(&self) -> Option<u64> {
        self.0.last_write
    }

    /// Whether the request was at fault. Only then is the message meant for the client.
    pub fn is_client_error(&self) -> bool {
        self.status() < 500
    }

    /// Diesel's error, when that is the cause.
    pub fn database_error(&self) -> Option<&diesel::result::Error> {
        self.downcast_ref()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Detail { kind, message, own, reason, last_write, source } = &*self.0;
        f.debug_struct("Error")
            .field("kind", kind)
            .field("message", message)
            .field("own", own)
            .field("reason", reason)
            .field("last_write", last_write)
            .field("source", source)
            .finish()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        let message: Cow<'static, str> = match &error {
            diesel::result::Error::DeserializationError(cause) => match cause.downcast_ref() {
                Some(DeserializeFieldError { field_name: Some(name), .. }) => {
                    format!("a value of the column `{name}` could not be read as its Rust type").into()
                }
                // Diesel does not say which.
                _ if cause.is::<diesel::result::UnexpectedNullError>() => {
                    "a row could not be read, as a column is NULL and its Rust type is no `Option`".into()
                }
                _ => "a row could not be read as its Rust type".into(),
            },
            _ => "the database could not run the statement".into(),
        };
        Self::new(ErrorKind::Database, message).with_source(error)
    }
}

#[cfg(feature = "registry")]
impl From<CommandError> for Error {
    fn from(error: CommandError) -> Self {
        let kind = match error {
            CommandError::TooLarge => ErrorKind::RequestTooLarge,
            CommandError::Version(_) => ErrorKind::UnsupportedProtocol,
            _ => ErrorKind::InvalidRequest,
        };
        Self::new(kind, error.to_string())
    }
}

/// An error found where none can be returned, such as in a builder or in `Deserialize`. It is
/// raised by the load, with its code intact.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Deferred(ErrorKind, Cow<'static, str>);

impl From<Error> for Deferred {
    fn from(error: Error) -> Self {
        Self(error.0.kind, error.0.message)
    }
}

impl From<Deferred> for Error {
    fn from(Deferred(kind, message): Deferred) -> Self {
        Self::new(kind, message)
    }
}
