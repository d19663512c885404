//! Rust values as guest objects.

use porcini::embed::{Engine, ErrorKind, Handle, HostObject, Result, host_methods};
use porcini_lox::LOX;
use porcini_lua::LUA;

use crate::{fails, in_each_tier, lua};

#[derive(Clone, Debug, Default, HostObject, PartialEq)]
struct Player {
    pub health: i64,
    #[host(read_only, name = "title")]
    pub name: String,
    #[host(skip)]
    pub secret: u8,
    hits: u8,
}

#[host_methods]
impl Player {
    pub fn hit(&mut self, other: &mut Player, damage: i64) -> i64 {
        (self.hits, other.health) = (self.hits + 1, other.health - damage);
        other.health
    }

    pub fn named(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }
}

#[derive(HostObject)]
struct Token;

#[test]
fn fields_and_methods_work_in_any_tier() {
    in_each_tier(Engine::new(&LUA), |lua| {
        lua.set_global("a", Player::default()).unwrap();
        let code = "local b = a:named('bob') b.health = 100
            for i = 1, 30 do a.health = a.health + 1 a:hit(b, 2) end
            local keys = '' for key in pairs(b) do keys = keys .. key end
            return a, b.title .. b.health .. tostring(b.secret) .. tostring(b.hits) .. keys";
        let (a, text): (Handle, String) = lua.eval(code).unwrap();
        assert_eq!(text, "bob40nilnilhealthtitle");
        assert_eq!(lua.borrow(&a, |a: &Player| (a.health, a.hits)).unwrap(), (30, 30));
    });
}

#[test]
fn misuse_is_an_error() -> Result<()> {
    let mut lua = lua();
    lua.set_global("a", Player::default())?;
    lua.set_global("token", Token)?;
    for (code, message) in [
        ("a.title = 'x'", "a Player has no field 'title' that can be written"),
        ("a.health = {}", "field 'health': integer expected, got Lua table"),
        ("a:hit(a, 1)", "bad argument #1 to 'hit' (the Player is in use)"),
        ("a.hit(token, a, 1)", "Player expected, got Token"),
    ] {
        fails(&mut lua, code, ErrorKind::Runtime, message);
    }
    Ok(())
}

#[test]
fn a_loan_ends_with_its_scope() -> Result<()> {
    let (mut lua, mut player) = (lua(), Player::default());
    let heal: Handle = lua.eval("function(p) kept = p p.health = p.health + 5 end")?;
    lua.lend_mut(&mut player, |lua, player| lua.call::<()>(&heal, player))?;
    assert_eq!(player.health, 5);
    fails(&mut lua, "return kept.health", ErrorKind::Runtime, "the Player is no longer lent");
    let refusal = lua.lend(&player, |lua, player| lua.call::<()>(&heal, player)).unwrap_err();
    assert!(refusal.to_string().ends_with("lent only for reading"), "{refusal}");
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        lua.lend(&player, |lua, player| lua.set_global("kept", player).map(|()| panic!()))
    }));
    assert!(panicked.is_err());
    fails(&mut lua, "return kept.health", ErrorKind::Runtime, "no longer lent");
    Ok(())
}

#[test]
fn lox_uses_them_too() -> Result<()> {
    let mut lox = Engine::new(&LOX).context();
    lox.set_global("a", Player::default())?;
    lox.exec("var b = a.named(\"bob\"); b.health = 9; var left = a.hit(b, 2) + b.health;")?;
    assert_eq!(lox.global::<i64>("left")?, 14);
    Ok(())
}
