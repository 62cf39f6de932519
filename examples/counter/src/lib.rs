//! Adds up amounts, and on request tells a sink. The smallest useful step, for benchmarks.

use stateward_sdk::prelude::*;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Counting,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Data {
    count: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    amount: u64,
    notify: Option<bool>,
}

impl Event for Add {
    const TYPE: &str = "add";
    const STARTS: bool = true;
}

#[derive(Serialize, JsonSchema)]
struct Notify {
    key: String,
    count: u64,
}

impl Effect for Notify {
    const KIND: &str = "notify";
    const CONNECTOR: &str = "sink";
}

fn add(step: &mut Step<State, Data>, add: Add, sink: Emit<Notify>) -> Result {
    let count = step
        .data
        .count
        .checked_add(add.amount)
        .ok_or_else(|| refuse("the count would overflow"))?;
    step.data.count = count;
    if add.notify == Some(true) {
        sink.declare(
            step.event_id(),
            Notify {
                key: step.key().to_owned(),
                count,
            },
        );
    }
    Ok(())
}

fn workflow() -> Workflow<State, Data> {
    Workflow::new(State::Counting)
        .stay([State::Counting], add)
        .effect::<Notify>([State::Counting])
}

stateward_sdk::export!(workflow);

#[cfg(test)]
mod tests;
