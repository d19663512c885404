//! Every location that is entered ends exactly once, in all the test programs of both languages.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use porcini::{
    Collection, Cx, Event, EventKind, Filter, Language, Location, Options, Probe, Result, Root,
    Runtime, Scope, Source, SourceTag, Stress, Tool,
};

const TAGS: [SourceTag; 9] = [
    SourceTag::Function,
    SourceTag::Block,
    SourceTag::Line,
    SourceTag::Statement,
    SourceTag::ReadVariable,
    SourceTag::Expression,
    SourceTag::Call,
    SourceTag::Branch,
    SourceTag::WriteVariable,
];
/// A program is stopped after this many events.
const MAX_EVENTS: usize = 30_000;

/// The locations of one tag that are open in one coroutine. Lines go by their numbers, and all
/// others by their keys.
type Open = HashMap<SourceTag, Vec<usize>>;

#[derive(Default)]
struct Pairing {
    /// The source of each location.
    locations: RefCell<Vec<Box<str>>>,
    main: RefCell<Open>,
    coroutines: RefCell<Vec<(Root, Open)>>,
    events: RefCell<Vec<EventKind>>,
}

impl Tool for Pairing {
    fn probe<'gc>(&self, _: Cx<'gc>, location: &Location<'gc>) -> Option<Probe> {
        let mut locations = self.locations.borrow_mut();
        locations.push(location.prototype.source().into());
        Some(Probe::Listen(locations.len() - 1))
    }

    fn event(&self, scope: &mut Scope<'_>, event: &Event) -> Result<()> {
        let count = self.events.borrow().len();
        if count == MAX_EVENTS {
            return Err(scope.with(|cx| cx.abort(())));
        }
        let (mut main, mut coroutines) = (self.main.borrow_mut(), self.coroutines.borrow_mut());
        let position = scope.with(|cx| {
            let running = cx.current_coroutine()?;
            let known = coroutines.iter().rposition(|(it, _)| it.get(cx).cast() == Some(running));
            Some(known.unwrap_or_else(|| {
                coroutines.push((cx.root(running), Open::new()));
                coroutines.len() - 1
            }))
        });
        let open =
            position.map_or(&mut *main, |at| &mut coroutines[at].1).entry(event.tag).or_default();
        let id = if event.tag == SourceTag::Line { event.line as usize } else { event.key };
        if event.kind == EventKind::Enter {
            open.push(id);
        } else {
            let (Event { kind, tag, line, .. }, source) =
                (event, &self.locations.borrow()[event.key]);
            assert_eq!(open.pop(), Some(id), "{kind:?} of {tag:?} at {source}:{line}");
        }
        self.events.borrow_mut().push(event.kind);
        // What a frame has in flight must survive whatever a tool does.
        if count.is_multiple_of(7) { scope.collect(Collection::Minor) } else { Ok(()) }
    }
}

fn programs(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let within =
        |path: PathBuf| if path.is_dir() { programs(&path, extension) } else { vec![path] };
    paths
        .flat_map(within)
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .collect()
}

/// What a program prints, and whether it succeeds.
fn run(language: &'static Language, path: &Path, tool: Option<Rc<Pairing>>) -> (String, bool) {
    let stress = Stress { compile: tool.is_some(), gc: tool.is_some(), ..Stress::default() };
    let languages = vec![&porcini_lua::LUA, &porcini_lox::LOX];
    let mut context = porcini::context(Options { stress, languages, ..Options::default() });
    let (mut file, mut output) = (tempfile::tempfile().unwrap(), Vec::new());
    let has_succeeded = context.run(|scope| {
        scope.with(|cx| {
            cx.console().set_output(file.try_clone().unwrap());
            cx.console().set_error(std::io::sink());
        });
        tool.map(|tool| scope.attach(Filter { builtins: true, ..Filter::of(&TAGS) }, tool));
        let outcome = scope.evaluate(language, &Source::read(path).unwrap());
        scope.flush().unwrap();
        outcome.is_ok()
    });
    file.rewind().and_then(|()| file.read_to_end(&mut output)).unwrap();
    (output.escape_ascii().to_string(), has_succeeded)
}

/// Gives every event that the programs of a language have.
fn check(language: &'static Language) -> Vec<EventKind> {
    let folder = format!("../../languages/{}/tests/programs", language.id);
    let mut all = Vec::new();
    for path in programs(folder.as_ref(), language.extension) {
        println!("{}", path.display());
        let tool = Rc::<Pairing>::default();
        let watched = run(language, &path, Some(tool.clone()));
        if tool.events.borrow().len() < MAX_EVENTS {
            assert!(tool.main.borrow().values().all(Vec::is_empty), "{:?}", tool.main);
            assert_eq!(watched, run(language, &path, None));
        }
        all.append(&mut tool.events.take());
    }
    all
}

#[test]
fn lua() {
    let all = check(&porcini_lua::LUA);
    assert!(
        [EventKind::Return, EventKind::TailCall, EventKind::Fail].iter().all(|it| all.contains(it))
    );
}

#[test]
fn lox() {
    assert!(check(&porcini_lox::LOX).contains(&EventKind::Return));
}
