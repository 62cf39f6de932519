//! The orders in which a host may send effects that are due together, and hear their answers.

use std::collections::VecDeque;

use crate::Time;

const MOST_ORDERS: usize = 64;
/// In all orders together, so that a fan-out of thousands is played again only once or twice.
const MOST_RACES: usize = 2_000;

/// A moment at which more than one thing could come next.
#[derive(Clone, Copy, Debug)]
pub struct Race {
    pub at: Time,
    pub(super) options: usize,
}

/// What wins each race. By default effects go one at a time, as they were declared, and each ending
/// is decided before the next effect leaves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Order {
    /// The winners of the first races. The first option wins the others.
    winners: Vec<usize>,
    /// All that is due leaves before any answer comes, and the newest effect is answered first.
    is_reversed: bool,
}

impl Order {
    pub(super) fn winner(&self, race: usize, options: usize) -> usize {
        let last = options - 1;
        match self.winners.get(race) {
            _ if self.is_reversed => last,
            // A guest that is not deterministic may have fewer options this time.
            Some(winner) => last.min(*winner),
            None => 0,
        }
    }

    /// The orders that differ from this one in one of its later `races`.
    fn neighbours<'a>(&'a self, races: &'a [Race]) -> impl Iterator<Item = Self> + 'a {
        let later = races.iter().enumerate().skip(self.winners.len());
        later.flat_map(move |(position, race)| {
            (1..race.options).map(move |winner| {
                let mut winners = self.winners.clone();
                winners.resize(position, 0);
                winners.push(winner);
                Self {
                    winners,
                    is_reversed: false,
                }
            })
        })
    }
}

/// Has `play` run the same inputs in other orders, until it fails. `races` are those of the default
/// order, and `play` returns those of its own.
///
/// The reverse comes first, and then the others, those that differ least first. All are tried if
/// there are few.
pub fn try_other_orders<E>(
    races: &[Race],
    mut play: impl FnMut(Order) -> Result<Vec<Race>, E>,
) -> Result<(), E> {
    if races.is_empty() {
        return Ok(());
    }
    play(Order {
        winners: Vec::new(),
        is_reversed: true,
    })?;
    let most = MOST_ORDERS.min(MOST_RACES / races.len());
    let mut waiting = VecDeque::from_iter(Order::default().neighbours(races).take(most));
    for _ in 0..most {
        let Some(order) = waiting.pop_front() else {
            break;
        };
        let races = play(order.clone())?;
        let room = most - waiting.len();
        waiting.extend(order.neighbours(&races).take(room));
    }
    Ok(())
}
