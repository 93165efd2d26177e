//! The feeds of a registry, for either kind of connection.

use std::any::Any;
use std::sync::Arc;

use serde::Serialize;

use super::app::{AppPull, Attended, Member};
use super::{Changes, FeedOn, SyncRequest};
use crate::access::Access;
use crate::cursor::Paginator;
use crate::dialect::Dialect;
use crate::error::{Error, ErrorKind, Result};

/// Gives the feed as a [`Member`], which is boxed because a registry's type does not name its database.
type Enlist<Caller> = dyn Fn(&Paginator, &Caller) -> Result<Box<dyn Any>> + Send + Sync;

pub(super) struct Feeds<Caller: ?Sized, P: ?Sized, L: ?Sized> {
    pub paginator: Paginator,
    pub resources: Vec<Resource<Caller, P, L>>,
    /// The default and the maximum size of a batch of all feeds.
    pub sizes: (u32, u32),
}

pub(super) struct Resource<Caller: ?Sized, P: ?Sized, L: ?Sized> {
    pub name: &'static str,
    pub permits: fn(&Caller) -> bool,
    pull: Box<P>,
    enlist: Box<Enlist<Caller>>,
    lender: Box<L>,
}

impl<Caller: ?Sized, P: ?Sized, L: ?Sized> Feeds<Caller, P, L> {
    pub(super) fn add<M, DB: Dialect>(
        &mut self,
        configure: Arc<impl Fn(Changes<M>) -> Changes<M> + Send + Sync + 'static>,
        pull: Box<P>,
        lender: Box<L>,
    ) where
        M: FeedOn<DB, Id: Serialize, UpdatedAt: Serialize> + Access<Caller> + Serialize,
    {
        let name = M::INFO.resource;
        assert!(
            self.find(name).is_err(),
            "two feeds are named `{name}`; give `{}` its own `#[paginate(resource = ..)]`",
            M::INFO.name
        );
        let enlist = Box::new(move |paginator: &Paginator, caller: &Caller| {
            let changes = Changes::<M, _>::new(paginator, &SyncRequest::default()).access(caller).ok();
            let granted = changes.map(|changes| configure(changes).granted()).transpose()?;
            Ok(Box::new(Member::<DB>::of::<M>(granted)) as Box<dyn Any>)
        });
        self.resources.push(Resource {
            name,
            permits: |caller| M::grant(caller).is_some(),
            pull,
            enlist,
            lender,
        });
    }

    pub(super) fn plan<DB: Dialect>(&self, caller: &Caller, request: &SyncRequest) -> Result<AppPull<DB>> {
        let member = |resource: &Resource<Caller, P, L>| {
            let member = (resource.enlist)(&self.paginator, caller)?.downcast::<Member<DB>>();
            Ok(*member.expect("every feed is on the connection's database"))
        };
        AppPull::new(
            &self.paginator,
            self.resources.iter().map(member).collect::<Result<_>>()?,
            self.sizes,
            request,
        )
    }

    pub(super) fn attend<'c, C>(&'c self, conn: &'c mut C) -> Attended<'c, C, L> {
        Attended { conn, lenders: self.resources.iter().map(|resource| &*resource.lender).collect() }
    }

    pub(super) fn find(&self, name: &str) -> Result<&P> {
        let resource = self.resources.iter().find(|resource| resource.name.eq_ignore_ascii_case(name));
        resource
            .map(|resource| &*resource.pull)
            .ok_or_else(|| Error::new(ErrorKind::UnknownResource, "no feed has that name"))
    }
}
