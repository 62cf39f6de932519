//! What providers have applied, and whether they got it at the right times.

use super::{Handling, Request, World};
use crate::{Span, Window, name::quote, zone::Zone};

impl<G> World<G> {
    /// The requests of this kind that their provider has acted on, in order.
    pub fn received<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Request> {
        self.requests().filter(move |request| {
            request.identity.kind == kind && request.handling == Handling::Applied
        })
    }

    /// Names the first of them that came while `window` was closed.
    pub fn check_within(&self, kind: &str, window: &Window) -> Result<(), String> {
        window.check()?;
        self.check_any(kind)?;
        let is_outside = |request: &&Request| window.next_open(request.at) != Some(request.at);
        let Some(Request { identity, at, .. }) = self.received(kind).find(is_outside) else {
            return Ok(());
        };
        let Window { zone, from, to, .. } = window;
        let local = zone.parse::<Zone>()?.local(*at);
        let days = window.days.as_ref().map_or("", |_| ", on its days");
        Err(format!(
            "{identity} was received at {at}, outside {from} to {to} in {}{days}; it was {} there",
            quote(zone),
            local.strftime("%a %H:%M")
        ))
    }

    /// Names the first two of them that came less than `gap` apart.
    pub fn check_apart(&self, kind: &str, gap: Span) -> Result<(), String> {
        self.check_any(kind)?;
        let mut pairs = self.received(kind).zip(self.received(kind).skip(1));
        match pairs.find(|(one, next)| next.at.since(one.at) < gap) {
            Some((one, next)) => Err(format!(
                "{} was received at {} and {} at {}, less than {gap} apart",
                one.identity, one.at, next.identity, next.at
            )),
            None => Ok(()),
        }
    }

    /// A test of times that has none to look at would pass by mistake.
    fn check_any(&self, kind: &str) -> Result<(), String> {
        let first = self.received(kind).next();
        first.map(drop).ok_or_else(|| {
            format!(
                "no {} has been received, so it has no times to check",
                quote(kind)
            )
        })
    }
}
