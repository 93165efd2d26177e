//! Positions that did not come from a row of this listing: typed cursors, and ids.

use super::executor::Executor;
use super::prepared::Prepared;
use crate::plan::Travel;
use crate::position::{Bookmark, Position};
use crate::request::TypedAnchor;
use crate::sql::Edge;
use crate::{Dialect, Error, ErrorKind, Result};

impl<DB: Dialect> Prepared<'_, DB> {
    /// The position of a typed cursor, if it is one of this listing's ordering.
    pub fn typed_position(&self, anchor: &TypedAnchor) -> Result<Position> {
        let info = self.shape.ordering.info;
        if anchor.model != self.model || Some(anchor.ordering) != self.declared {
            return Err(Error::unsupported(format!(
                "`{}` is not a cursor of this ordering of `{}`; choose its ordering with `.sort(..)`",
                anchor.name, info.name
            )));
        }
        Ok(anchor.position.clone()?)
    }

    /// Finds out how a typed cursor's values are stored, where binding them as they are could
    /// compare differently.
    ///
    /// The cursor's own row has the answer. Without that row, the typed values are used if another
    /// row shows that the column is stored as Diesel would bind it.
    pub async fn settle<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        bookmark: &mut Bookmark,
    ) -> Result<()> {
        let Some(position) = bookmark.position.as_mut().filter(|position| position.typed_only) else {
            return Ok(());
        };
        let edge = Edge::new(&self.shape.ordering, position, Travel::Forward, false)?;
        let keys = &self.shape.ordering.keys;
        let (doubtful, certain): (Vec<_>, Vec<_>) = (0..keys.len())
            .partition(|&i| !edge.nulls[i] && DB::may_respell(&position.values[i].typed, &keys[i].column));
        if doubtful.is_empty() {
            return Ok(());
        }
        let identity: Vec<usize> = certain.into_iter().filter(|&i| keys[i].identifies).collect();
        let own_row = self.find(executor, &edge, &identity, &[]).await?;
        for key in doubtful {
            match own_row.as_ref().map(|row| &row.values[key]) {
                Some(value) if value.typed == position.values[key].typed => {
                    position.values[key] = value.clone()
                }
                _ => self.check_spelling(executor, &edge, key).await?,
            }
        }
        Ok(())
    }

    async fn check_spelling<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        any: &Edge<DB>,
        key: usize,
    ) -> Result<()> {
        let Some(mut sample) = self.find(executor, any, &[], &[key]).await? else { return Ok(()) };
        sample.values[key].stored = None;
        let edge = Edge::new(&self.shape.ordering, &sample, Travel::Forward, false)?;
        let all: Vec<usize> = (0..sample.values.len()).collect();
        if self.find(executor, &edge, &all, &[]).await?.is_some() {
            return Ok(());
        }
        Err(Error::unsupported(format!(
            "the key `{}` is not stored as Diesel would write it, and the typed cursor's own row is \
             not there to show how; start from a token or a checkpoint, which hold the stored value",
            self.shape.ordering.names()[key]
        )))
    }

    /// The position of the row whose tiebreaks have the values in `id`, one MessagePack value each.
    pub async fn locate<R: Send + 'static>(
        &mut self,
        executor: &mut dyn Executor<DB, R>,
        id: &Position,
    ) -> Result<Position> {
        let ordering = &self.shape.ordering;
        if !ordering.info.tiebreak_is_unique {
            return Err(Error::unsupported(
                "`around_id` needs the `#[tiebreak]` fields to identify a row by themselves",
            ));
        }
        let mut edge = Edge::open(ordering, Travel::Forward);
        edge.values = vec![None; ordering.keys.len()];
        let mut equal = Vec::new();
        for (tiebreak, value) in ordering.info.tiebreaks.iter().zip(&id.values) {
            for (i, key) in
                ordering.keys.iter().enumerate().filter(|(_, key)| key.field == Some(tiebreak.field))
            {
                edge.values[i] = key.column.codec.as_ref().and_then(|codec| codec.bind(&value.typed));
                equal.push(i);
            }
        }
        let found = self.find(executor, &edge, &equal, &[]).await?;
        found.ok_or_else(|| Error::new(ErrorKind::RowNotFound, "the row is not in this list"))
    }
}
