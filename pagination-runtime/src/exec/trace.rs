//! A `tracing` span around each page and pull. Without the feature `tracing`, all of it compiles to
//! nothing.
//!
//! A span goes to logs, so it holds only names from the program's source, counts and error codes:
//! never a tenant, a key's value or a token.

pub(crate) use imp::Trace;

#[cfg(feature = "tracing")]
mod imp {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use tracing::field::Empty;
    use tracing::{Instrument, Span};

    use crate::dialect::{Dialect, TextRow};
    use crate::error::{Error, Result};
    use crate::exec::{AnyStatement, Executor, Pending, RowSink, Strategy};
    use crate::ordering::{Ordering, SortKey};

    macro_rules! span {
        ($name:literal, $resource:expr $(, $more:ident)?) => {
            tracing::info_span!(
                target: "pagination_runtime",
                $name,
                resource = $resource,
                ordering = Empty,
                statements = Empty,
                rows = Empty,
                error_code = Empty,
                $($more = Empty,)?
            )
        };
    }

    pub(crate) struct Trace {
        span: Span,
        statements: AtomicU32,
        /// That of the first read, where a page takes several.
        strategy: OnceLock<Strategy>,
    }

    impl Trace {
        pub(crate) fn page(resource: &str) -> Self {
            Self {
                span: span!("page", resource, strategy),
                statements: AtomicU32::new(0),
                strategy: OnceLock::new(),
            }
        }

        /// A feed has one ordering, by its `position`.
        #[cfg(feature = "sync")]
        pub(crate) fn pull(resource: &str, position: &str) -> Self {
            let span = span!("pull", resource);
            span.record("ordering", position);
            Self { span, statements: AtomicU32::new(0), strategy: OnceLock::new() }
        }

        /// Its rows are the writes that were pushed.
        #[cfg(feature = "registry")]
        pub(crate) fn push() -> Self {
            Self { span: span!("push", "*"), statements: AtomicU32::new(0), strategy: OnceLock::new() }
        }

        /// Records the keys, as `-score,-id`. An expression is not spelled out, since raw SQL can hold
        /// a value.
        pub(crate) fn ordering<DB: Dialect>(&self, ordering: &Ordering<'_, DB>) {
            let spell = |key: &SortKey<'_, DB>| {
                let name = match key.field.is_some() || key.is_column {
                    true => key.name(ordering.info).replace(DB::LEXICON.quote, ""),
                    false => "(expression)".to_owned(),
                };
                format!("{}{name}", if key.direction.descending { "-" } else { "" })
            };
            if !self.span.is_disabled() {
                self.span.record("ordering", ordering.keys.iter().map(spell).collect::<Vec<_>>().join(","));
            }
        }

        /// The executor for the work, which counts its statements.
        pub(crate) fn counting<'e, DB: Dialect>(
            &'e self,
            executor: &'e mut (dyn Executor<DB> + 'e),
        ) -> Counting<'e, DB> {
            Counting { executor, trace: self }
        }

        /// Runs the work inside the span, and records how it ended.
        pub(crate) async fn run<T>(
            &self,
            work: impl Future<Output = Result<T>>,
            rows: fn(&T) -> usize,
        ) -> Result<T> {
            let result = self.within(work).await;
            self.finish(result.as_ref().map(rows));
            result
        }

        /// For work in several parts, each of which has an executor of its own.
        pub(crate) fn within<T>(&self, part: impl Future<Output = T>) -> impl Future<Output = T> {
            part.instrument(self.span.clone())
        }

        pub(crate) fn finish(&self, rows: Result<usize, &Error>) {
            if let Some(strategy) = self.strategy.get() {
                self.span.record("strategy", strategy.name());
            }
            self.span.record("statements", self.statements.load(Relaxed));
            match rows {
                Ok(rows) => self.span.record("rows", rows),
                Err(error) => self.span.record("error_code", error.code()),
            };
        }
    }

    pub(crate) struct Counting<'e, DB: Dialect> {
        executor: &'e mut dyn Executor<DB>,
        trace: &'e Trace,
    }

    impl<'e, DB: Dialect> Counting<'e, DB> {
        pub(crate) fn executor(&mut self) -> &mut (dyn Executor<DB> + 'e) {
            self
        }

        fn next(&mut self) -> &mut (dyn Executor<DB> + 'e) {
            self.trace.statements.fetch_add(1, Relaxed);
            self.executor
        }
    }

    impl<DB: Dialect> Executor<DB> for Counting<'_, DB> {
        fn rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>, sink: RowSink<'f, DB>) -> Pending<'f, ()> {
            self.next().rows(statement, sink)
        }

        fn text_rows<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, Vec<TextRow>> {
            self.next().text_rows(statement)
        }

        fn execute<'f>(&'f mut self, statement: AnyStatement<'f, DB>) -> Pending<'f, usize> {
            self.next().execute(statement)
        }

        #[cfg(feature = "testing")]
        fn send_without_waiting(&mut self, sql: &str) {
            self.next().send_without_waiting(sql)
        }

        fn is_real(&self) -> bool {
            self.executor.is_real()
        }

        fn served_by(&mut self, strategy: Strategy) {
            self.trace.strategy.get_or_init(|| strategy);
        }
    }
}

#[cfg(not(feature = "tracing"))]
mod imp {
    use crate::dialect::Dialect;
    use crate::error::{Error, Result};
    use crate::exec::Executor;
    use crate::ordering::Ordering;

    pub(crate) struct Trace;

    pub(crate) struct Counting<'e, DB: Dialect>(&'e mut dyn Executor<DB>);

    impl<'e, DB: Dialect> Counting<'e, DB> {
        pub(crate) fn executor(&mut self) -> &mut (dyn Executor<DB> + 'e) {
            self.0
        }
    }

    impl Trace {
        pub(crate) fn page(_: &str) -> Self {
            Self
        }

        #[cfg(feature = "sync")]
        pub(crate) fn pull(_: &str, _: &str) -> Self {
            Self
        }

        #[cfg(feature = "registry")]
        pub(crate) fn push() -> Self {
            Self
        }

        pub(crate) fn ordering<DB: Dialect>(&self, _: &Ordering<'_, DB>) {}

        pub(crate) fn counting<'e, DB: Dialect>(
            &self,
            executor: &'e mut (dyn Executor<DB> + 'e),
        ) -> Counting<'e, DB> {
            Counting(executor)
        }

        pub(crate) fn run<T, Work: Future<Output = Result<T>>>(
            &self,
            work: Work,
            _: fn(&T) -> usize,
        ) -> Work {
            work
        }

        pub(crate) fn within<Part: Future>(&self, part: Part) -> Part {
            part
        }

        pub(crate) fn finish(&self, _: Result<usize, &Error>) {}
    }
}
