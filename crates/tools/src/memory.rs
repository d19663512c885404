//! `--memtracer`: allocations and their bytes, by site and type.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use porcini_runtime::{Allocation, AllocationListener, Scope, Size};
use serde_json::{Value, json};

use crate::Report;
use crate::functions::name_or_anonymous;
use crate::text::{self, TOP_ROWS, percent};

/// What each site has allocated of each kind, by the site's id.
#[derive(Default)]
struct MemoryTracer(RefCell<Vec<Option<(Site, Kinds)>>>);

type Kinds = Vec<(&'static str, Amount)>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Site {
    source: Box<str>,
    line: u32,
    function: Box<str>,
    function_line: u32,
    language: &'static str,
}

/// A reallocation counts as one, of the bytes that it adds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Amount {
    bytes: u64,
    count: u64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        (self.bytes, self.count) = (self.bytes + more.bytes, self.count + more.count);
    }
}

impl AllocationListener for MemoryTracer {
    fn finish(&self, allocation: &Allocation<'_, '_>) {
        let Some(site) = allocation.site else { return };
        let mut sites = self.0.borrow_mut();
        if sites.len() <= site.id {
            sites.resize(site.id + 1, None);
        }
        let (_, kinds) = sites[site.id].get_or_insert_with(|| {
            let (source, function) =
                (site.source.clone(), name_or_anonymous(&site.function).into());
            let (line, function_line, language) = (site.line, site.function_line, site.language.id);
            (Site { source, line, function, function_line, language }, Vec::new())
        });
        let bytes = |size: Size| size.map_or(0, |bytes| bytes.get() as u64);
        let added = bytes(allocation.size).saturating_sub(bytes(allocation.old_size.flatten()));
        // Equal names at different addresses are put together for the report.
        match kinds.iter_mut().find(|(kind, _)| std::ptr::eq(*kind, allocation.kind)) {
            Some((_, amount)) => *amount += Amount { bytes: added, count: 1 },
            None => kinds.push((allocation.kind, Amount { bytes: added, count: 1 })),
        }
    }
}

pub fn start(scope: &mut Scope<'_>) -> Report {
    let tracer = Rc::<MemoryTracer>::default();
    scope.listen_to_allocations(&[], tracer.clone());
    Box::new(move |format| tracer.report(format))
}

/// The sums for each key, largest first.
fn sums<K: Ord>(amounts: impl Iterator<Item = (K, Amount)>) -> Vec<(K, Amount)> {
    let mut sums = BTreeMap::<K, Amount>::new();
    amounts.for_each(|(key, amount)| *sums.entry(key).or_default() += amount);
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&(_, amount)| Reverse(amount));
    sums
}

impl MemoryTracer {
    fn report(&self, format: &str) -> Vec<u8> {
        let recorded = self.0.borrow();
        let all = recorded.iter().flatten();
        let sites = sums(
            all.flat_map(|(site, kinds)| kinds.iter().map(move |&(kind, it)| ((site, kind), it))),
        );
        let kinds = sums(sites.iter().map(|&((_, kind), amount)| (kind, amount)));
        let mut total = Amount::default();
        kinds.iter().for_each(|&(_, amount)| total += amount);
        let place = |site: &Site| format!("{}:{}", site.source, site.line);
        match format {
            "svg" => {
                let stacks = sites.iter().map(|&((site, kind), amount)| {
                    let function = format!("{}:{}", site.function, site.function_line);
                    (
                        vec![site.source.to_string(), function, place(site), kind.into()],
                        amount.bytes,
                    )
                });
                text::flame_graph("Allocations", "bytes", stacks)
            }
            "json" => {
                let site = |&((site, kind), Amount { bytes, count }): &((&Site, &str), Amount)| {
                    let Site { source, line, function, language, .. } = site;
                    json!({ "source": source, "line": line, "function": function, "language": language, "type": kind, "count": count, "bytes": bytes })
                };
                let kind = |&(kind, Amount { bytes, count }): &(&str, Amount)| json!({ "type": kind, "count": count, "bytes": bytes });
                let (sites, kinds): (Value, Value) =
                    (sites.iter().map(site).collect(), kinds.iter().map(kind).collect());
                text::json(
                    &json!({ "count": total.count, "bytes": total.bytes, "sites": sites, "types": kinds }),
                )
            }
            _ => {
                let cells = |it: Amount| {
                    [it.bytes.to_string(), percent(it.bytes, total.bytes), it.count.to_string()]
                };
                let by_site = sites.iter().map(|&((site, kind), amount)| {
                    let [bytes, share, count] = cells(amount);
                    [bytes, share, count, kind.into(), site.function.to_string(), place(site)]
                });
                let by_kind = kinds.iter().map(|&(kind, amount)| {
                    let [bytes, share, count] = cells(amount);
                    [bytes, share, count, kind.into()]
                });
                let title = format!(
                    "Allocations by site: {} bytes in {} allocations",
                    total.bytes, total.count
                );
                [
                    text::table(
                        &title,
                        (["Bytes", "Share", "Count", "Type", "Function", "Location"], 3),
                        by_site,
                        TOP_ROWS,
                    ),
                    text::table(
                        "Allocations by type",
                        (["Bytes", "Share", "Count", "Type"], 3),
                        by_kind,
                        TOP_ROWS,
                    ),
                ]
                .concat()
                .into()
            }
        }
    }
}
