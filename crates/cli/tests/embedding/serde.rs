//! Conversions through serde.

use std::collections::BTreeMap;

use porcini::embed::{Engine, Result, Serde};
use porcini_lox::LOX;
use serde::{Deserialize, Serialize};

use crate::lua;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
enum Shape {
    Point,
    Circle(f64),
    Line(i32, i32),
    Box { width: u8 },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Scene {
    name: String,
    owner: Option<String>,
    shapes: Vec<Shape>,
    empty: Vec<u8>,
    pair: (bool, Option<char>),
    layers: BTreeMap<u32, f32>,
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(untagged)]
enum Tree {
    Leaf(i64),
    List(Vec<Tree>),
    Map(BTreeMap<String, Tree>),
}

#[test]
fn a_value_comes_back_as_it_went() -> Result<()> {
    let scene = Scene {
        name: "é".into(),
        owner: None,
        shapes: vec![Shape::Point, Shape::Circle(1.0), Shape::Line(-1, 2), Shape::Box { width: 9 }],
        empty: Vec::new(),
        pair: (true, None),
        layers: [(0, 0.5), (1, 1.5), (2, 2.0)].into(),
    };
    let mut contexts = [lua(), Engine::new(&LOX).context()];
    for context in &mut contexts {
        context.set_global("scene", Serde(&scene))?;
        assert_eq!(context.global::<Serde<Scene>>("scene")?.0, scene);
    }
    assert_eq!(
        contexts[0].eval::<(String, u8)>("scene.shapes[1], scene.shapes[4].Box.width")?,
        ("Point".into(), 9)
    );
    Ok(())
}

#[test]
fn a_table_shows_by_itself_what_it_is() -> Result<()> {
    let inner = Tree::Map([("a".into(), Tree::Leaf(2))].into());
    assert_eq!(
        lua().eval::<Serde<Tree>>("{ 1, { a = 2 } }")?.0,
        Tree::List(vec![Tree::Leaf(1), inner])
    );
    Ok(())
}

#[test]
fn a_value_that_does_not_fit_says_why() {
    let mut lua = lua();
    let error = lua.eval::<Serde<Shape>>("{ Box = { width = 300 } }").unwrap_err();
    assert_eq!(error.to_string(), "Box: width: invalid value: integer `300`, expected u8");
    for (code, message) in [
        ("local t = {} t[1] = t return t", "holds itself"),
        ("local t = 1 for i = 1, 60 do t = { t, t } end return t", "repeats its parts too often"),
    ] {
        assert!(lua.eval::<Serde<Tree>>(code).unwrap_err().to_string().contains(message));
    }
}
