//! The `package` module, and `require`.

#[cfg(feature = "command")]
use std::os::unix::ffi::OsStringExt;

use porcini::{Cx, IntoValue, Object, Permission, Result, Root, Runtime, Tag, Value, Values};

use super::arguments::{Args, Invocation, Source, list_in};
use super::convert::{ToValue, ToValues, to_string, write_text};
use super::define::{Draft, Module, leaf, native};
use super::io::path;
use super::load::Loader;
use crate::table::{self, Table};

/// Where LuaRocks and Debian install modules, and then the working directory.
const LUA_PATH: &str = "/usr/local/share/lua/5.4/?.lua;/usr/local/share/lua/5.4/?/init.lua;\
    /usr/local/lib/lua/5.4/?.lua;/usr/local/lib/lua/5.4/?/init.lua;\
    /usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;./?.lua;./?/init.lua";
const C_PATH: &str = "/usr/local/lib/lua/5.4/?.so;/usr/lib/x86_64-linux-gnu/lua/5.4/?.so;\
    /usr/lib/lua/5.4/?.so;/usr/local/lib/lua/5.4/loadall.so;./?.so";
const NO_C_MODULES: &str = "Porcini does not load C modules";

pub fn open(module: &mut Draft<'_>) {
    let cx = module.cx;
    Module::registry(cx).set("package", module.table);
    module.set("loaded", loaded(cx).table);
    let mut preload = Draft::of(preload(cx)).guarded("package.preload");
    preload.natives(&[("polyglot", leaf!(|args| args.give(crate::interop::module(args.cx))))]);
    #[cfg(feature = "nfi")]
    preload.natives(&[("nfi", leaf!(|args| args.give(porcini::nfi::module(args.cx)?)))]);
    module.set("preload", preload.finish());
    module.set("config", "/\n;\n?\n!\n-\n");
    module.set("path", LUA_PATH);
    module.set("cpath", C_PATH);
    module.natives(&[
        ("package.searchpath", leaf!(search_path)),
        ("package.loadlib", leaf!(|args| args.give((Value::NIL, NO_C_MODULES, "absent")))),
    ]);
    let reads_files = cx.permits(Permission::Files);
    let loads_c = reads_files && cx.permits(Permission::NativeCode);
    let searchers = [
        Some(leaf!(search_preload)),
        cx.options().modules.as_ref().map(|_| leaf!(search_host)),
        reads_files.then_some(leaf!(search_lua)),
        loads_c.then_some(leaf!(search_c)),
        loads_c.then_some(leaf!(search_c_root)),
    ];
    let make = |searcher| native(cx, "?", searcher, &[]).into_value();
    let searchers: Vec<_> = searchers.into_iter().flatten().map(make).collect();
    let list = Object::new(cx, 0);
    list.set_elements(cx, 0, &searchers).unwrap_or_else(|_| unreachable!("a few elements fit"));
    module.set("searchers", list);
}

/// The value of an environment variable, in its form for this version of Lua if it has one, and
/// the name of that form.
#[cfg(feature = "command")]
pub fn versioned_variable(name: &str) -> Option<(String, Vec<u8>)> {
    let value = |name: String| std::env::var_os(&name).map(|value| (name, value.into_vec()));
    value(format!("{name}_5_4")).or_else(|| value(name.into()))
}

/// Sets the search paths from `LUA_PATH` and `LUA_CPATH`, in which `;;` stands for the default.
#[cfg(feature = "command")]
pub fn read_environment(cx: Cx<'_>) {
    for (field, variable, default) in
        [("path", "LUA_PATH", LUA_PATH), ("cpath", "LUA_CPATH", C_PATH)]
    {
        let Some((_, mut value)) = versioned_variable(variable) else { continue };
        if let Some(gap) = memchr::memmem::find(&value, b";;") {
            let mut parts = vec![&value[..gap], default.as_bytes(), &value[gap + 2..]];
            parts.retain(|part| !part.is_empty());
            value = parts.join(&b';');
        }
        package(cx).set(field, value);
    }
}

fn package(cx: Cx<'_>) -> Module<'_> {
    Module::registry(cx).inner("package")
}

pub fn loaded(cx: Cx<'_>) -> Module<'_> {
    Module::registry(cx).inner("_LOADED")
}

pub fn preload(cx: Cx<'_>) -> Module<'_> {
    Module::registry(cx).inner("_PRELOAD")
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let (mut replaced, mut copied) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(text, from).filter(|_| !from.is_empty()) {
        replaced.extend([&text[copied..start], to].concat());
        copied = start + from.len();
    }
    replaced.extend(&text[copied..]);
    replaced
}

/// The first readable file that the templates name, or else a list of all that they name.
fn find_file(name: &[u8], templates: &[u8]) -> Result<Vec<u8>, Vec<u8>> {
    let files = replace(templates, b"?", name);
    let found =
        files.split(|&byte| byte == b';').find(|file| std::fs::File::open(path(file)).is_ok());
    let listing = || [b"no file '", &*replace(&files, b";", b"'\n\tno file '"), b"'"].concat();
    found.map(Vec::from).ok_or_else(listing)
}

fn search_path<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (name, templates) = (args.at(0).bytes()?, args.at(1).bytes()?);
    match find_file(&replace(name, args.at(2).bytes_or(".")?, args.at(3).bytes_or("/")?), templates)
    {
        Ok(file) => args.give(file),
        Err(listing) => args.give((Value::NIL, listing)),
    }
}

fn search_preload<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let name = args.at(0).string()?;
    match table::get(args.cx, preload(args.cx).table, name.into_value()) {
        loader if loader.is_nil() => {
            args.give([b"no field package.preload['", name.bytes(), b"']"].concat())
        }
        loader => args.give((loader, ":preload:")),
    }
}

fn search_host<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let (cx, name) = (args.cx, String::from_utf8_lossy(args.at(0).bytes()?));
    let Some(source) = cx.options().modules.as_ref().and_then(|modules| modules.0(&name)) else {
        return args.give(format!("no module '{name}' in the host").into_bytes());
    };
    let loader = cx.compile(&crate::LUA, &source);
    let loader =
        loader.map_err(|it| cx.fault(format!("error loading module '{name}':\n\t{it}")))?;
    args.give((loader, source.name()))
}

/// Looks for a module along one of the paths, and loads the file that it finds.
fn search<'gc>(
    args: Args<'_, 'gc>,
    field: &str,
    stem: &[u8],
    load: impl FnOnce(&[u8]) -> super::load::Loaded<'gc>,
) -> Result<Values<'gc>> {
    let (cx, name) = (args.cx, args.at(0).bytes()?);
    let templates = to_string(cx, package(cx).get(field))
        .ok_or_else(|| cx.fault(format!("'package.{field}' must be a string")))?;
    let file = match find_file(&replace(stem, b".", b"/"), templates.bytes()) {
        Ok(file) => file,
        Err(listing) => return args.give(listing),
    };
    let loader = load(&file).map_err(|reason| {
        cx.fault(
            [b"error loading module '", name, b"' from file '", &file, b"':\n\t", &reason].concat(),
        )
    })?;
    args.give((loader, file))
}

fn search_lua<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    search(args, "path", args.at(0).bytes()?, |file| Loader::new(args.cx).file(Some(file)))
}

fn search_c<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    search(args, "cpath", args.at(0).bytes()?, |_| Err(NO_C_MODULES.into()))
}

/// Looks for a C library that may hold `a.b` under the name `a`.
fn search_c_root<'gc>(args: Args<'_, 'gc>) -> Result<Values<'gc>> {
    let name = args.at(0).bytes()?;
    let Some(dot) = memchr::memchr(b'.', name) else { return args.give(()) };
    search(args, "cpath", &name[..dot], |_| Err(NO_C_MODULES.into()))
}

fn name<'gc>(args: Args<'_, 'gc>) -> Result<Value<'gc>> {
    args.at(0).string().map(IntoValue::into_value)
}

pub fn require(call: &mut Invocation) -> Result<Root> {
    let module = call
        .evaluate(|args| Source::index(args.cx, loaded(args.cx).table.into_value(), name(args)?))?;
    if call.scope.with(|cx| !module.get(cx).is_nil_or_false()) {
        return Ok(module);
    }
    let found = find_loader(call)?;
    let module = call.evaluate(|args| {
        let found = list_in(args.cx, &found);
        Ok(Source::Call(found.get(0), (name(args)?, found.get(1)).to_values(args.cx)))
    })?;
    call.finish(|args| {
        let (cx, loaded, name) = (args.cx, loaded(args.cx).table, name(args)?);
        let candidates = [module.get(cx), table::get(cx, loaded, name)];
        let module =
            candidates.into_iter().find(|value| !value.is_nil()).unwrap_or(true.to_value(cx));
        table::set(cx, loaded, name, module)?;
        args.give((module, list_in(cx, &found).get(1)))
    })
}

/// Asks each searcher in turn, and gives the results of the first that has a loader.
fn find_loader(call: &mut Invocation) -> Result<Root> {
    let mut reasons = Vec::new();
    for key in 1.. {
        let searcher = call.scope.with(|cx| {
            let searchers = package(cx).get("searchers").cast::<Table>();
            let searchers =
                searchers.ok_or_else(|| cx.fault("'package.searchers' must be a table"))?;
            let searcher = table::get_integer(cx, searchers, key);
            Ok((!searcher.is_nil()).then(|| cx.root(searcher)))
        })?;
        let Some(searcher) = searcher else { break };
        let name = call.finish(|args| args.give(name(args)?))?;
        let found = call.scope.call(|cx| Ok((searcher.get(cx), list_in(cx, &name))))?;
        let is_loader = call.scope.with(|cx| {
            let first = list_in(cx, &found).get(0);
            if crate::operations::is_text(first) {
                reasons.extend(b"\n\t");
                write_text(&mut reasons, first);
            }
            first.tag() == Tag::FUNCTION
        });
        if is_loader {
            return Ok(found);
        }
    }
    call.with(|args| {
        Err(args.cx.fault([b"module '", args.at(0).bytes()?, b"' not found:", &reasons].concat()))
    })
}
