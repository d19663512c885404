//! The reports of `--coverage`. They cover the code that came from files.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use html_escape::encode_text;

use crate::counts::Counts;
use crate::functions::canonical;
use crate::text::{self, percent, printable};

/// The counts of one file, under whatever paths it was loaded.
#[derive(Default)]
struct File {
    /// The shortest of those.
    name: String,
    /// A line has run as often as the statement on it that has run most.
    lines: BTreeMap<u32, u64>,
    /// By line and name.
    functions: BTreeMap<(u32, String), u64>,
    /// The false and the true outcomes of each branch of a line.
    branches: BTreeMap<u32, Vec<[u64; 2]>>,
}

/// How many of the lines, branches and functions have run, and how many there are.
type Totals = [(u64, u64); 3];

fn tally<'a>(counts: impl Iterator<Item = &'a u64>) -> (u64, u64) {
    counts.fold((0, 0), |(hit, all), &count| (hit + u64::from(count > 0), all + 1))
}

impl File {
    fn totals(&self) -> Totals {
        let outcomes = self.branches.values().flatten().flatten();
        [tally(self.lines.values()), tally(outcomes), tally(self.functions.values())]
    }

    /// Adds the counts of the same file under another path.
    fn absorb(&mut self, other: File) {
        if self.name.is_empty() || other.name.len() < self.name.len() {
            self.name = other.name;
        }
        other
            .lines
            .into_iter()
            .for_each(|(line, count)| *self.lines.entry(line).or_default() += count);
        other
            .functions
            .into_iter()
            .for_each(|(key, count)| *self.functions.entry(key).or_default() += count);
        for (line, branches) in other.branches {
            let own = self.branches.entry(line).or_default();
            own.resize(own.len().max(branches.len()), [0; 2]);
            own.iter_mut()
                .flatten()
                .zip(branches.iter().flatten())
                .for_each(|(own, more)| *own += more);
        }
    }
}

fn files(counts: &Counts) -> BTreeMap<PathBuf, File> {
    let (all, mut loaded) = (counts.functions(), BTreeMap::<_, File>::new());
    for (function, counts) in all.iter() {
        let Some(path) = &function.path else { continue };
        let file = loaded.entry(path.as_os_str()).or_default();
        file.name.clone_from(&function.source);
        *file.functions.entry((function.line.max(1), function.name.clone())).or_default() +=
            counts.calls.entries();
        for (line, count) in counts.by_line(u64::max) {
            file.lines.entry(line).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        for (line, tally) in &counts.branches {
            file.branches.entry(*line).or_default().push(tally.outcomes());
        }
    }
    let mut files = BTreeMap::<_, File>::new();
    for (path, mut file) in loaded {
        // A condition may go on past the line where its statement starts.
        for (&line, branches) in &file.branches {
            file.lines
                .entry(line)
                .or_insert(branches.iter().map(|it| it[0] + it[1]).max().unwrap_or(0));
        }
        files.entry(canonical(path.as_ref())).or_default().absorb(file);
    }
    files
}

pub fn report(counts: &Counts, format: &str) -> Vec<u8> {
    let (files, mut text) = (files(counts), String::new());
    let written = match format {
        "lcov" => {
            files.iter().try_for_each(|(path, file)| lcov(&mut text, &path.to_string_lossy(), file))
        }
        "html" => html(&mut text, &files),
        _ => {
            let rows = summary(&files).into_iter().map(|(name, totals)| {
                let [lines, branches, functions] = totals.map(ratio);
                [lines, branches, functions, name.into()]
            });
            text.write_str(&text::table(
                "Coverage",
                (["Lines", "Branches", "Functions", "File"], 3),
                rows,
                usize::MAX,
            ))
        }
    };
    written.expect("writing to memory does not fail");
    text.into()
}

fn ratio((hit, all): (u64, u64)) -> String {
    format!("{} ({hit}/{all})", percent(hit, all))
}

/// The totals of each file, and then of all.
fn summary(files: &BTreeMap<PathBuf, File>) -> Vec<(&str, Totals)> {
    let mut rows: Vec<_> = files.values().map(|file| (&*file.name, file.totals())).collect();
    let sum = |kind: usize| {
        rows.iter().fold((0, 0), |sum, (_, it)| (sum.0 + it[kind].0, sum.1 + it[kind].1))
    };
    rows.push(("Total", std::array::from_fn(sum)));
    rows
}

fn lcov(out: &mut String, path: &str, file: &File) -> std::fmt::Result {
    let [lines, branches, functions] = file.totals();
    writeln!(out, "TN:\nSF:{}", printable(path))?;
    for ((line, name), calls) in &file.functions {
        // A name must be unique in its file, and a comma would end it.
        let name = format!("{}:{line}", printable(name).replace(',', "\u{FF0C}"));
        writeln!(out, "FN:{line},{name}\nFNDA:{calls},{name}")?;
    }
    writeln!(out, "FNF:{}\nFNH:{}", functions.1, functions.0)?;
    for (line, tests) in &file.branches {
        for (block, &[no, yes]) in tests.iter().enumerate() {
            let shown = |count: u64| if no + yes == 0 { "-".into() } else { count.to_string() };
            writeln!(
                out,
                "BRDA:{line},{block},0,{}\nBRDA:{line},{block},1,{}",
                shown(yes),
                shown(no)
            )?;
        }
    }
    writeln!(out, "BRF:{}\nBRH:{}", branches.1, branches.0)?;
    file.lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
    writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.1, lines.0)
}

fn html(out: &mut String, files: &BTreeMap<PathBuf, File>) -> std::fmt::Result {
    out.push_str(include_str!("coverage.html"));
    for (index, (name, totals)) in summary(files).into_iter().enumerate() {
        let name = encode_text(name);
        match index < files.len() {
            true => write!(out, "<tr><td><a href=\"#file{index}\">{name}</a>")?,
            false => write!(out, "<tr><th>{name}")?,
        }
        for (hit, all) in totals {
            write!(
                out,
                "<td class=\"number\">{} <meter value=\"{hit}\" max=\"{all}\"></meter>",
                ratio((hit, all))
            )?;
        }
        out.push('\n');
    }
    out.push_str("</table>\n");
    for (index, (path, file)) in files.iter().enumerate() {
        writeln!(out, "<h2 id=\"file{index}\">{}</h2>", encode_text(&file.name))?;
        match std::fs::read(path) {
            Ok(source) => listing(out, &String::from_utf8_lossy(&source), file)?,
            Err(error) => writeln!(out, "<p>The file cannot be read: {error}.</p>")?,
        }
    }
    Ok(())
}

fn listing(out: &mut String, source: &str, file: &File) -> std::fmt::Result {
    out.push_str("<table class=\"source\"><tr><th>Line<th>Runs<th>True/false<th>\n");
    for (number, line) in (1..).zip(source.trim_start_matches('\u{FEFF}').lines()) {
        let (count, branches) =
            (file.lines.get(&number), file.branches.get(&number).map_or(&[][..], |it| it));
        let class = match count {
            None => "",
            Some(0) => "missed",
            Some(_) if branches.iter().flatten().any(|&count| count == 0) => "partial",
            Some(_) => "run",
        };
        let outcomes: Vec<_> = branches.iter().map(|[no, yes]| format!("{yes}/{no}")).collect();
        let (count, outcomes) = (count.map(u64::to_string).unwrap_or_default(), outcomes.join(" "));
        writeln!(
            out,
            "<tr class=\"{class}\"><td>{number}<td>{count}<td>{outcomes}<td>{}",
            encode_text(line)
        )?;
    }
    writeln!(out, "</table>")
}
