//! Formats measurements as a Markdown table, with a note for each cell that has none.

use std::fmt::{self, Display, Formatter};

use super::process::Cost;

/// The results of a whole suite.
pub struct Report {
    /// The column headings. Ratios are against the first.
    pub engines: Vec<String>,
    /// A row for each program.
    pub rows: Vec<Row>,
    /// How many runs each median is of.
    pub runs: usize,
}

/// The results of one program.
pub struct Row {
    /// The program's name.
    pub program: String,
    /// An outcome for each engine.
    pub outcomes: Vec<Outcome>,
}

/// How one program fared on one engine.
pub enum Outcome {
    /// The median of its runs.
    Measured(Cost),
    /// A peer exited with an error, which says nothing about Porcini.
    CannotRun(String),
    /// Porcini exited with an error.
    Failed(String),
    /// The output was not that of the first run.
    Differs(String),
}

impl Report {
    /// Whether Porcini ran everything and all outputs agree.
    pub fn is_sound(&self) -> bool {
        let mut outcomes = self.rows.iter().flat_map(|row| &row.outcomes);
        outcomes.all(|outcome| matches!(outcome, Outcome::Measured(_) | Outcome::CannotRun(_)))
    }

    /// Writes a line of the table: the times of all engines, then their peaks.
    fn write_line(&self, f: &mut Formatter<'_>, heading: &str, rows: &[Row]) -> fmt::Result {
        let (times, peaks): (Vec<_>, Vec<_>) =
            (0..self.engines.len()).map(|column| cells(rows, column)).unzip();
        writeln!(f, "| {heading} | {} | {} |", times.join(" | "), peaks.join(" | "))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (times, peaks) = (self.engines.join(", ms | "), self.engines.join(", MB | "));
        writeln!(f, "| Program | {times}, ms | {peaks}, MB |")?;
        writeln!(f, "|---|{}", "--:|".repeat(2 * self.engines.len()))?;
        for row in &self.rows {
            self.write_line(f, &row.program, std::slice::from_ref(row))?;
        }
        if self.rows.len() > 1 {
            self.write_line(f, "**Geometric mean**", &self.rows)?;
        }

        let Self { engines, runs, rows } = self;
        writeln!(f, "\nWall time and peak resident memory of the process, median of {runs}.")?;
        if engines.len() > 1 {
            writeln!(f, "A ratio is that time over the time of {}, where both ran.", engines[0])?;
        }
        for row in rows {
            for (engine, outcome) in engines.iter().zip(&row.outcomes) {
                if let Err((verdict, reason)) = outcome.cost() {
                    writeln!(f, "- {} on {engine}: {verdict} ({reason})", row.program)?;
                }
            }
        }
        Ok(())
    }
}

impl Outcome {
    /// The measurement, or else a verdict and the reason for it.
    fn cost(&self) -> Result<Cost, (&'static str, &str)> {
        match self {
            Self::Measured(cost) => Ok(*cost),
            Self::CannotRun(reason) => Err(("cannot run", reason)),
            Self::Failed(reason) => Err(("FAILED", reason)),
            Self::Differs(reason) => Err(("OUTPUT DIFFERS", reason)),
        }
    }
}

/// An engine's time and peak: geometric means over those of `rows` that it ran.
fn cells(rows: &[Row], column: usize) -> (String, String) {
    let cost = |row: &Row, column: usize| row.outcomes[column].cost().ok();
    let costs = || rows.iter().filter_map(|row| cost(row, column));
    let milliseconds = geometric_mean(costs().map(|cost| cost.seconds * 1e3));
    let megabytes = geometric_mean(costs().map(|cost| cost.peak_bytes / 1e6));
    let (Some(milliseconds), Some(megabytes)) = (milliseconds, megabytes) else {
        let verdict = match rows {
            [row] => row.outcomes[column].cost().err().map(|(verdict, _)| verdict),
            _ => None,
        };
        return (verdict.unwrap_or("-").to_owned(), "-".to_owned());
    };

    let decimals = if milliseconds < 10.0 { 2 } else { 0 };
    let mut time = format!("{milliseconds:.decimals$}");
    let ratio = |row| Some(cost(row, column)?.seconds / cost(row, 0)?.seconds);
    if column > 0
        && let Some(ratio) = geometric_mean(rows.iter().filter_map(ratio))
    {
        time += &format!(" ({ratio:.2}x)");
    }
    let ran = costs().count();
    if ran < rows.len() {
        time += &format!(", {ran} of {}", rows.len());
    }
    (time, format!("{megabytes:.1}"))
}

fn geometric_mean(figures: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = figures.fold((0, 0.0), |(count, sum), it| (count + 1, sum + it.ln()));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_leave_out_what_a_peer_cannot_run() {
        let took = |seconds| Outcome::Measured(Cost { seconds, peak_bytes: seconds * 2e6 });
        let row = |program: &str, a, b| Row { program: program.into(), outcomes: vec![a, b] };
        let rows = vec![
            row("one", took(1.0), took(2.0)),
            row("two", took(4.0), took(32.0)),
            row("three", took(16.0), Outcome::CannotRun("syntax".into())),
        ];
        let report = Report { engines: vec!["A".into(), "B".into()], rows, runs: 5 };
        assert!(report.is_sound());
        let expected = "\
| Program | A, ms | B, ms | A, MB | B, MB |
|---|--:|--:|--:|--:|
| one | 1000 | 2000 (2.00x) | 2.0 | 4.0 |
| two | 4000 | 32000 (8.00x) | 8.0 | 64.0 |
| three | 16000 | cannot run | 32.0 | - |
| **Geometric mean** | 4000 | 8000 (4.00x), 2 of 3 | 8.0 | 16.0 |

Wall time and peak resident memory of the process, median of 5.
A ratio is that time over the time of A, where both ran.
- three on B: cannot run (syntax)
";
        assert_eq!(report.to_string(), expected);
    }
}
