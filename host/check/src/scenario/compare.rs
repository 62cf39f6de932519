//! Compares what is so with what a scenario expects.

use stateward_rules::{
    Json,
    json::Tree,
    name::{clip, quote},
};

/// An object may have more members than are wanted, and a list must be as long. A missing member is
/// null.
pub fn compare(place: &str, actual: &Tree, wanted: &Tree) -> Result<(), String> {
    match (actual, wanted) {
        (Tree::Object(actual), Tree::Object(wanted)) => {
            wanted.iter().try_for_each(|(name, wanted)| {
                compare(
                    &format!("{place}.{name}"),
                    actual.get(name).unwrap_or(&Tree::Null),
                    wanted,
                )
            })
        }
        (Tree::Array(actual), Tree::Array(wanted)) => {
            length(place, actual, wanted.len())?;
            let mut pairs = actual.iter().zip(wanted).enumerate();
            pairs.try_for_each(|(position, (actual, wanted))| {
                compare(&format!("{place}[{position}]"), actual, wanted)
            })
        }
        _ if actual.canonical() == wanted.canonical() => Ok(()),
        _ => Err(format!(
            "{} is {}, and {} was expected",
            quote(place),
            short(actual),
            short(wanted)
        )),
    }
}

pub fn length(place: &str, items: &[Tree], wanted: usize) -> Result<(), String> {
    if items.len() == wanted {
        return Ok(());
    }
    Err(format!(
        "{} has {}, not {wanted}: {}",
        quote(place),
        items.len(),
        clip(Json::of(&items).as_str(), 600)
    ))
}

fn short(value: &Tree) -> String {
    clip(value.json().as_str(), 300)
}

/// Whether each of `wanted` has an item of its own among `actual`, in any order.
pub fn match_in_any_order(actual: &[Tree], wanted: &[Tree]) -> bool {
    let mut owners = vec![None; actual.len()];
    let mut claim_for = |one| {
        claim(
            actual,
            wanted,
            one,
            &mut owners,
            &mut vec![false; actual.len()],
        )
    };
    actual.len() == wanted.len() && (0..wanted.len()).all(&mut claim_for)
}

/// Finds `one` an item, if need be by finding that item's owner another.
fn claim(
    actual: &[Tree],
    wanted: &[Tree],
    one: usize,
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for (position, item) in actual.iter().enumerate() {
        if tried[position] || compare("", item, &wanted[one]).is_err() {
            continue;
        }
        tried[position] = true;
        if owners[position].is_none_or(|owner| claim(actual, wanted, owner, owners, tried)) {
            owners[position] = Some(one);
            return true;
        }
    }
    false
}
