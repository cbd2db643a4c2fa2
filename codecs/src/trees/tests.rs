use std::collections::HashMap;

use fastrand::Rng;

use super::*;

fn stored(text: &str) -> Vec<u8> {
    let mut row = Vec::new();
    parse(text, &mut row).unwrap();
    row
}

fn edits(a: &str, b: &str, limit: usize) -> usize {
    TreePattern::new(Tree(&stored(b))).edits(Tree(&stored(a)), limit)
}

fn random_tree(random: &mut Rng, size: usize) -> String {
    let (mut text, mut depth, bushiness) = (String::new(), 0, 0.8 * random.f32());
    for _ in 0..size {
        while depth > 1 && random.f32() < bushiness {
            text.push('}');
            depth -= 1;
        }
        text.extend(['{', random.char('a'..='c')]);
        depth += 1;
    }
    text + &"}".repeat(depth)
}

/// The definition: the last root of either forest goes, or the two are matched.
fn by_definition(a: &[Node], b: &[Node], known: &mut HashMap<[usize; 4], usize>) -> usize {
    let (Some((x, a_rest)), Some((y, b_rest))) = (a.split_last(), b.split_last()) else { return a.len() + b.len() };
    let pair = [a.as_ptr().addr(), a.len(), b.as_ptr().addr(), b.len()];
    if let Some(&edits) = known.get(&pair) {
        return edits;
    }
    let ((a_left, a_below), (b_left, b_below)) = (a_rest.split_at(a.len() - x.size), b_rest.split_at(b.len() - y.size));
    let matched = by_definition(a_left, b_left, known) + by_definition(a_below, b_below, known);
    let dropped = by_definition(a_rest, b, known).min(by_definition(a, b_rest, known));
    *known.entry(pair).or_insert((dropped + 1).min(matched + usize::from(x.label != y.label)))
}

#[test]
fn edits_follow_the_definition_under_every_limit() {
    let mut random = Rng::with_seed(1);
    for round in 0..150 {
        let most = if round % 30 == 0 { 90 } else { 16 };
        let mut next = || {
            let size = random.usize(1..most);
            stored(&random_tree(&mut random, size))
        };
        let query = next();
        let mut pattern = TreePattern::new(Tree(&query));
        for row in [next(), next(), next()] {
            let [a, b] = [&row, &query].map(|row| Vec::from_iter(Tree(row).nodes()));
            let truth = by_definition(&a, &b, &mut HashMap::new());
            for limit in (0..truth + 3).chain([usize::MAX]) {
                let found = pattern.edits(Tree(&row), limit);
                let right = if truth <= limit { found == truth } else { found > limit };
                assert!(right, "{} to {}: {found} for {truth} under {limit}", Tree(&row), Tree(&query));
            }
        }
    }
}

#[test]
fn the_largest_trees_are_measured() {
    let chain = |label: &str| format!("{}{{{label}{}", "{a".repeat(MOST_NODES - 1), "}".repeat(MOST_NODES));
    assert_eq!(edits(&chain("x"), &chain("y"), usize::MAX), 1);
    assert_eq!(Tree(&stored(&chain("x"))).to_string(), chain("x"));
    let fan = format!("{{a{}}}", "{a}".repeat(MOST_NODES - 1));
    assert_eq!(edits(&fan, "{b{a}}", usize::MAX), MOST_NODES - 1);
}

#[test]
fn notation_comes_back() {
    for text in ["{}", "{{}{}}", "{a{b}{c{d}}}", r"{\{é\\{ 木 \}}}"] {
        assert_eq!(Tree(&stored(&format!(" {text}\n"))).to_string(), text);
    }
    assert_eq!(Tree(&stored(r"{\{é\\}")).nodes().next().unwrap().label, r"{é\".as_bytes());
}

#[test]
fn errors_give_the_place_or_the_limit() {
    let zigzag =
        (0..3000).map(|level| ["{a{b}", "{a"][level % 2]).chain((0..3000).map(|level| ["{b}}", "}"][level % 2]));
    for (text, words) in [
        ("", "character 1 of the tree, expected '{' but found the end"),
        ("a{b}", "character 1 of the tree, expected '{' but found 'a'"),
        ("}", "character 1 of the tree, expected '{' but found '}'"),
        ("{é{b}", "character 6 of the tree, expected '{' or '}' but found the end"),
        ("{a{b}c}", "character 6 of the tree, expected '{' or '}' but found 'c'"),
        ("{a} {b}", "character 5 of the tree, expected the end but found '{'"),
        (r"{a\n}", "character 4 of the tree, expected '{', '}' or '\\' after a backslash but found 'n'"),
        (&"{".repeat(1_000_000), "limit of 10000 nodes"),
        (&format!("{{a{{{}}}}}", "x".repeat(65_536)), "label at character 4"),
        (&zigzag.collect::<String>(), "too deep"),
    ] {
        let message = parse(text, &mut Vec::new()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn damaged_trees_are_still_trees() {
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let [whole, mut damaged] = [12, 15].map(|size| stored(&random_tree(&mut random, size)));
        for _ in 0..3 {
            let at = random.usize(..damaged.len());
            damaged[at] = random.u8(..16);
        }
        assert_eq!(Tree(&damaged).to_string().is_empty(), Tree(&damaged).nodes().next().is_none());
        for [a, b] in [[&whole, &damaged], [&damaged, &whole]] {
            assert!(TreePattern::new(Tree(a)).edits(Tree(b), usize::MAX) <= u16::MAX.into());
        }
    }
}

#[test]
fn stored_trees_that_the_notation_refuses_as_too_deep_are_not_compared() {
    // Each inner node has a leaf and the rest, on changing sides. The error leaves the stored form behind.
    let zigzag = |label: &str| {
        let wrap =
            |inner, level| if level % 2 == 0 { format!("{{a{{a}}{inner}}}") } else { format!("{{a{inner}{{a}}}}") };
        let mut bytes = Vec::new();
        assert!(matches!(parse(&(0..1000).fold(label.to_owned(), wrap), &mut bytes), Err(BadTree::TooDeep(_))));
        bytes
    };
    // They are two edits apart, though their labels in either order are the same.
    let [a, b] = ["{b{b{b}}}", "{b{b}{b}}"].map(zigzag);
    assert_eq!(TreePattern::new(Tree(&a)).edits(Tree(&b), usize::MAX), 0);
}
