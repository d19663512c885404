//! Mistakes in source, and reports that show the line that they are on.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use crate::Section;

/// A message about a place in a source. It displays as `name:line: message`.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where.
    pub section: Section,
}

impl Diagnostic {
    /// The message above the source line, in which the section is underlined.
    pub fn annotated(&self, has_colors: bool) -> String {
        annotate(&self.message, Some(&self.section), has_colors)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.section, self.message)
    }
}

/// Why a source does not compile. It displays as a line for each mistake.
#[derive(Clone, Debug)]
pub struct SyntaxError {
    /// The mistakes, in the order of the source.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether more text could mend it, so that a REPL should read another line.
    pub is_incomplete: bool,
}

/// The source counts as incomplete if its first mistake is at its very end.
impl From<Vec<Diagnostic>> for SyntaxError {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        let is_incomplete = diagnostics.first().is_some_and(|Diagnostic { section, .. }| {
            section.range().start == section.source().bytes().len()
        });
        Self { diagnostics, is_incomplete }
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for SyntaxError {}

/// An error's title, with the first line of its section if the text of that is known.
pub(super) fn annotate(message: &str, section: Option<&Section>, has_colors: bool) -> String {
    let mut group = annotate_snippets::Group::with_title(Level::ERROR.primary_title(message));
    if let Some(section) = section {
        let (source, line) = (section.source(), section.line());
        let (whole, marked) = (source.whole_line(line), section.range());
        let [start, end] = [marked.start, marked.end].map(|at| at.clamp(whole.start, whole.end));
        let [before, within, after] = [whole.start..start, start..end, end..whole.end]
            .map(|part| String::from_utf8_lossy(&source.bytes()[part]));
        group = if source.bytes().is_empty() {
            group.element(Origin::path(source.name()).line(line as usize))
        } else {
            let mark = AnnotationKind::Primary.span(before.len()..before.len() + within.len());
            let snippet = Snippet::source(format!("{before}{within}{after}\n")).path(source.name());
            group.element(snippet.line_start(line as usize).annotation(mark))
        };
    }
    if has_colors { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
