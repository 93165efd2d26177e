//! Counts the verdicts, and lists the failures.

use std::io::Write;

use crate::case::Case;
use crate::plan::{Settings, Way};
use crate::support::Kind;
use crate::verdict::Verdict;

pub struct Report {
    database: Kind,
    /// A line for each combination.
    lines: Vec<String>,
    /// One for each case that failed, with its first failing combination.
    failures: Vec<String>,
    cases: usize,
    right: usize,
    refused: usize,
    unreadable: usize,
    wrong: usize,
    faults: usize,
}

/// Each combination's reader and index, its way and its verdict.
pub type Verdicts = Vec<(String, Way, Verdict)>;

impl Report {
    pub fn new(database: Kind) -> Self {
        let (lines, failures) = Default::default();
        Self { database, lines, failures, cases: 0, right: 0, refused: 0, unreadable: 0, wrong: 0, faults: 0 }
    }

    /// An `Err` says why the case could not be judged.
    pub fn add(&mut self, name: &str, case: &Case, verdicts: Result<Verdicts, String>, settings: &Settings) {
        self.cases += 1;
        let verdicts = match verdicts {
            Ok(verdicts) => verdicts,
            Err(reason) => return self.failures.push(format!("{name}\n    the case is broken: {reason}")),
        };
        for (setting, way, verdict) in &verdicts {
            self.lines.push(format!("{name}\t{setting}\t{way}\t{verdict}\n"));
            *match verdict {
                Verdict::Right => &mut self.right,
                Verdict::Refused(_) => &mut self.refused,
                Verdict::Unreadable(_) => &mut self.unreadable,
                Verdict::Wrong(_) => &mut self.wrong,
                Verdict::Fault(_) => &mut self.faults,
            } += 1;
        }
        let failed: Vec<_> =
            verdicts.iter().filter(|(_, way, verdict)| !verdict.is_acceptable(case, *way)).collect();
        let any_refused = verdicts.iter().any(|(.., verdict)| matches!(verdict, Verdict::Refused(_)));
        if let Some((setting, way, verdict)) = failed.first() {
            let (failed, tried) = (failed.len(), verdicts.len());
            self.failures
                .push(format!("{name}\n    {failed} of {tried}, such as {setting}\t{way}\n    {verdict}"));
        } else if settings.all && case.refusal.is_some() && !any_refused {
            self.failures.push(format!("{name}\n    it is declared as refused, but no walk was"));
        }
    }

    fn summary(&self) -> String {
        let Self { database, cases, right, refused, unreadable, wrong, faults, .. } = self;
        format!(
            "{database:?}: {cases} cases, {} combinations tried, {right} right, {refused} refused, \
             {unreadable} that Diesel cannot read, {wrong} wrong, {faults} faults",
            self.lines.len()
        )
    }
}

pub fn conclude(reports: &[Report], settings: &Settings) {
    let lines: String = reports.iter().flat_map(|report| &report.lines).map(String::as_str).collect();
    if let Some(path) = &settings.verdicts {
        std::fs::write(path, &lines).unwrap();
    }
    for report in reports {
        // `eprintln!` would be hidden when the test passes.
        writeln!(std::io::stderr(), "{}", report.summary()).unwrap();
    }
    let failures: Vec<_> = reports.iter().flat_map(|report| &report.failures).map(String::as_str).collect();
    let (count, seed) = (failures.len(), settings.seed);
    assert!(failures.is_empty(), "{count} cases failed with the seed {seed}:\n{}", failures.join("\n"));
    assert!(!lines.is_empty(), "no case's name holds `{}`", settings.only);
}
