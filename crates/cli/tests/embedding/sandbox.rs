//! Permissions, streams, modules and environments.

use std::collections::HashMap;
use std::io::{Cursor, Read, Seek};

use porcini::embed::{Engine, ErrorKind, Handle, Permission, Result, Source};
use porcini_lox::LOX;
use porcini_lua::LUA;

use crate::{fails, lua};

#[test]
fn each_permission_is_denied_until_it_is_granted() -> Result<()> {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("own.lua"), "return 1").unwrap();
    let cases = [
        (Permission::Files, "io.open(folder .. '/own.lua'):close()"),
        (Permission::Files, "io.lines(folder .. '/own.lua')"),
        (Permission::Files, "io.input(folder .. '/own.lua')"),
        (Permission::Files, "io.output(folder .. '/new') assert(os.remove(folder .. '/new'))"),
        (Permission::Files, "dofile(folder .. '/own.lua')"),
        (Permission::Files, "loadfile(folder .. '/own.lua')"),
        (Permission::Files, "package.path = folder .. '/?.lua' require 'own'"),
        (Permission::Files, "package.searchpath('own', folder .. '/?.lua')"),
        (Permission::Processes, "os.execute()"),
        (Permission::Processes, "io.popen('true'):close()"),
        (Permission::Environment, "os.getenv('PATH')"),
        (Permission::Debugging, "require('debug').getinfo(1)"),
        (Permission::Debugging, "debug.getregistry()"),
        (Permission::BinaryChunks, "assert(load(string.dump(function() end)))"),
    ];
    for (needed, code) in cases {
        let others = Permission::ALL.iter().copied().filter(|&other| other != needed);
        let engines = [
            Engine::new(&LUA),
            others.fold(Engine::new(&LUA), Engine::allow),
            Engine::new(&LUA).allow(needed),
        ];
        let works = engines.map(|engine| {
            let mut lua = engine.context();
            lua.set_global("folder", folder.path().to_str()).and_then(|()| lua.exec(code)).is_ok()
        });
        assert_eq!(works, [false, false, true], "{code}");
    }
    fails(
        &mut lua(),
        "os.getenv('x')",
        ErrorKind::Runtime,
        "chunk:1: 'getenv' is denied: no permission for the environment",
    );
    fails(
        &mut lua(),
        "package.loadlib('x', 'y')",
        ErrorKind::Runtime,
        "no permission for native code",
    );
    Ok(())
}

#[test]
fn another_language_needs_a_grant() -> Result<()> {
    let code = "require('polyglot').eval('lox', 'polyglot.export(\"n\", 4);') return require('polyglot').import('n')";
    fails(&mut lua(), code, ErrorKind::Runtime, "no language 'lox'");
    assert_eq!(Engine::new(&LUA).allow_language(&LOX).context().eval::<i64>(code)?, 4);
    Ok(())
}

#[test]
fn the_streams_can_be_redirected() -> Result<()> {
    let (mut lua, mut file) =
        (Engine::new(&LUA).allow_language(&LOX).context(), tempfile::tempfile().unwrap());
    assert_eq!(lua.eval::<Option<String>>("io.read()")?, None);
    lua.set_input(Cursor::new("typed\n"));
    lua.set_output(file.try_clone().unwrap());
    lua.set_error(file.try_clone().unwrap());
    lua.exec("io.write(io.read()) require('polyglot').eval('lox', 'print 1;') io.stderr:write(2) print(3)")?;
    let mut text = String::new();
    file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
    assert_eq!(text, "typed1\n23\n");
    Ok(())
}

#[test]
fn the_host_supplies_modules() -> Result<()> {
    let find = |name: &str| match name {
        "good" => Some(Source::new("good.lua", "return { name = ... }")),
        "bad" => Some(Source::new("bad.lua", "return return")),
        _ => None,
    };
    let mut lua = Engine::new(&LUA).modules(find).context();
    assert_eq!(lua.eval::<String>("require('good').name")?, "good");
    fails(&mut lua, "require 'bad'", ErrorKind::Runtime, "bad.lua:1: unexpected symbol");
    fails(&mut lua, "require 'none'", ErrorKind::Runtime, "no module 'none' in the host");
    Ok(())
}

#[test]
fn a_chunk_can_have_an_environment_of_its_own() -> Result<()> {
    let mut lua = lua();
    let environment = lua.create(HashMap::from([("x", 2)]))?;
    let chunk = lua.load_in(&Source::new("plugin", "y = x + 1 return print"), &environment)?;
    assert!(lua.call::<Option<Handle>>(&chunk, ())?.is_none());
    assert_eq!((lua.get(&environment, "y")?, lua.global::<Option<i64>>("y")?), (3, None));
    Ok(())
}

#[test]
#[cfg(feature = "tools")]
fn the_host_attaches_tools() -> Result<()> {
    let (folder, mut lua) = (tempfile::TempDir::new().unwrap(), lua());
    let report = folder.path().join("report.lcov");
    lua.start_tools(&porcini::ToolOptions {
        coverage_output: Some(report.clone()),
        ..Default::default()
    })?;
    let script = folder.path().join("a.lua");
    std::fs::write(&script, "for i = 1, 3 do\n x = i\nend").unwrap();
    lua.run::<()>(&Source::read(script).unwrap())?;
    drop(lua);
    let report = std::fs::read_to_string(report).unwrap();
    assert!(report.contains("DA:2,3\n"), "{report}");
    Ok(())
}
