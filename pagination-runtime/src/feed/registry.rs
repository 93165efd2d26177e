//! Discovery: which feeds a caller may sync, and a pull by the resource's name.

use std::fmt;

use diesel::connection::LoadConnection;
use serde::Serialize;
use serde_json::Value;

use super::{Change, Changes, FeedOn, SyncBatch, SyncRequest};
use crate::access::Access;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};
#[cfg(feature = "async")]
use crate::exec::Loading;

/// A batch of any resource. It serializes to the same JSON as the model's own.
pub type JsonBatch = SyncBatch<Value, Value, Value>;

/// The feeds of a service, behind one endpoint. `Caller` is what their [`Access`] takes, and `C` is
/// the connection. Make one at start-up.
pub struct Registry<Caller: ?Sized, C>(Feeds<Caller, BlockingPull<Caller, C>>);

type BlockingPull<Caller, C> =
    dyn Fn(&Paginator, &Caller, &SyncRequest, &mut C) -> Result<JsonBatch> + Send + Sync;

/// A [`Registry`] for a diesel-async connection.
#[cfg(feature = "async")]
pub struct AsyncRegistry<Caller: ?Sized, C>(Feeds<Caller, AsyncPull<Caller, C>>);

#[cfg(feature = "async")]
type AsyncPull<Caller, C> = dyn for<'c> Fn(&Paginator, &Caller, &SyncRequest, &'c mut C) -> Result<Loading<'c, JsonBatch>>
    + Send
    + Sync;

struct Feeds<Caller: ?Sized, P: ?Sized> {
    paginator: Paginator,
    resources: Vec<Resource<Caller, P>>,
}

struct Resource<Caller: ?Sized, P: ?Sized> {
    name: &'static str,
    permits: fn(&Caller) -> bool,
    pull: Box<P>,
}

impl<Caller: ?Sized, P: ?Sized> Feeds<Caller, P> {
    fn add<M: Access<Caller>>(&mut self, pull: Box<P>) {
        let name = M::INFO.resource;
        assert!(
            self.find(name).is_err(),
            "two feeds are named `{name}`; give `{}` its own `#[paginate(resource = ..)]`",
            M::INFO.name
        );
        self.resources.push(Resource { name, permits: |caller| M::grant(caller).is_some(), pull });
    }

    fn find(&self, name: &str) -> Result<&P> {
        let resource = self.resources.iter().find(|resource| resource.name.eq_ignore_ascii_case(name));
        resource
            .map(|resource| &*resource.pull)
            .ok_or_else(|| Error::new(ErrorKind::UnknownResource, "no feed has that name"))
    }
}

/// What the two registries have in common.
macro_rules! registry {
    ($registry:ident, $($connection:tt)*) => {
        impl<Caller: ?Sized, C> $registry<Caller, C> {
            /// A registry with no feeds, that signs with `paginator`.
            pub fn new(paginator: &Paginator) -> Self {
                Self(Feeds { paginator: paginator.clone(), resources: Vec::new() })
            }

            /// The names of the resources that `caller` may sync, in the order that they were added.
            pub fn resources(&self, caller: &Caller) -> Vec<&'static str> {
                let permitted = self.0.resources.iter().filter(|resource| (resource.permits)(caller));
                permitted.map(|resource| resource.name).collect()
            }
        }

        impl<Caller: ?Sized, C: $($connection)*<Backend = DB>, DB: Dialect> $registry<Caller, C> {
            /// Adds the feed of the model `M`, under its resource's name.
            ///
            /// # Panics
            /// If a feed has that name already.
            #[must_use]
            pub fn feed<M>(self) -> Self
            where
                M: FeedOn<DB> + Access<Caller> + Serialize,
                M::Id: Serialize,
                M::UpdatedAt: Serialize,
            {
                self.feed_with::<M>(|changes| changes)
            }
        }

        impl<Caller: ?Sized, C> fmt::Debug for $registry<Caller, C> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let names: Vec<_> = self.0.resources.iter().map(|resource| resource.name).collect();
                f.debug_struct(stringify!($registry)).field("resources", &names).finish_non_exhaustive()
            }
        }
    };
}

registry!(Registry, LoadConnection);
#[cfg(feature = "async")]
registry!(AsyncRegistry, diesel_async::AsyncConnectionCore);

impl<Caller: ?Sized, C: LoadConnection<Backend = DB>, DB: Dialect> Registry<Caller, C> {
    /// Like [`feed`](Self::feed), with settings for each pull: `|changes| changes.max_size(1000)`.
    #[must_use]
    pub fn feed_with<M>(
        mut self,
        configure: impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static,
    ) -> Self
    where
        M: FeedOn<DB> + Access<Caller> + Serialize,
        M::Id: Serialize,
        M::UpdatedAt: Serialize,
    {
        self.0.add::<M>(Box::new(move |paginator, caller, request, conn| {
            to_json(configure(Changes::new(paginator, request).access(caller)?).load(conn)?)
        }));
        self
    }

    /// Pulls from the feed named `resource`, in any letter case, what `caller` may read.
    ///
    /// # Errors
    /// `unknown_resource`, `forbidden`, or any error of [`Changes::load`].
    pub fn pull(
        &self,
        resource: &str,
        caller: &Caller,
        request: &SyncRequest,
        conn: &mut C,
    ) -> Result<JsonBatch> {
        self.0.find(resource)?(&self.0.paginator, caller, request, conn)
    }
}

#[cfg(feature = "async")]
impl<Caller: ?Sized, C: diesel_async::AsyncConnectionCore<Backend = DB>, DB: Dialect>
    AsyncRegistry<Caller, C>
{
    /// Like [`feed`](Self::feed), with settings for each pull: `|changes| changes.max_size(1000)`.
    #[must_use]
    pub fn feed_with<M>(
        mut self,
        configure: impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static,
    ) -> Self
    where
        M: FeedOn<DB> + Access<Caller> + Serialize,
        M::Id: Serialize,
        M::UpdatedAt: Serialize,
    {
        self.0.add::<M>(Box::new(move |paginator, caller, request, conn| {
            let loading = configure(Changes::new(paginator, request).access(caller)?).load_async(conn);
            Ok(Loading::new(async move { to_json(loading.await?) }))
        }));
        self
    }

    /// Pulls from the feed named `resource`, in any letter case, what `caller` may read.
    ///
    /// # Errors
    /// `unknown_resource`, `forbidden`, or any error of [`Changes::load`].
    pub fn pull<'c>(
        &self,
        resource: &str,
        caller: &Caller,
        request: &SyncRequest,
        conn: &'c mut C,
    ) -> Loading<'c, JsonBatch> {
        let loading = self.0.find(resource).and_then(|pull| pull(&self.0.paginator, caller, request, conn));
        loading.unwrap_or_else(|error| Loading::new(std::future::ready(Err(error))))
    }
}

fn to_json<T: Serialize, Id: Serialize, Time: Serialize>(batch: SyncBatch<T, Id, Time>) -> Result<JsonBatch> {
    fn value<V: Serialize>(value: V) -> Result<Value> {
        // The serializer's own message could quote the value.
        let refusal = || format!("a value of `{}` has no form in JSON", std::any::type_name::<V>());
        serde_json::to_value(value).map_err(|_| Error::unsupported(refusal()))
    }
    let SyncBatch { changes, cursor, has_more, held_back } = batch;
    let changes = changes.into_iter().map(|Change { id, deleted, updated_at, data }| {
        let (updated_at, data) = (updated_at.map(value).transpose()?, data.map(value).transpose()?);
        Ok(Change { id: value(id)?, deleted, updated_at, data })
    });
    Ok(SyncBatch { changes: changes.collect::<Result<_>>()?, cursor, has_more, held_back })
}
