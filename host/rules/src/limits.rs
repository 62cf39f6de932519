//! The bounds that an operator sets for each tenant.

use serde::{Deserialize, Serialize};

use crate::Span;

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident = $default:expr, at most $ceiling:expr;)+) => {
        /// What one tenant may use.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Limits {
            $($(#[$doc])* pub $name: u64,)+
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)+ }
            }
        }

        impl Limits {
            /// The most that each limit can be set to.
            pub const CEILING: Self = Self { $($name: $ceiling,)+ };

            /// Names the first limit that is zero or over its ceiling.
            #[doc(hidden)]
            pub fn check(&self) -> Result<(), String> {
                $(if !(1..=$ceiling).contains(&self.$name) {
                    let name = stringify!($name);
                    let most = Self::CEILING.$name;
                    return Err(format!("the limit `{name}` must be from 1 to {most}"));
                })+
                Ok(())
            }
        }
    };
}

limits! {
    /// The size of an uploaded component.
    component_bytes = 64 * MIB, at most 256 * MIB;
    /// A guest's linear memories, together.
    memory_bytes = 128 * MIB, at most 512 * MIB;
    /// Roughly the Wasm instructions of one guest call.
    fuel = 2_000_000_000, at most 1_000_000_000_000;
    /// The processor time that a guest may take in one step.
    step_millis = 10_000, at most 120_000;
    /// What is kept of a guest's output in one step.
    log_bytes = 4 * KIB, at most 64 * KIB;
    /// One event.
    event_bytes = MIB, at most 16 * MIB;
    /// An instance's data.
    data_bytes = 64 * KIB, at most MIB;
    /// One effect's payload.
    payload_bytes = 256 * KIB, at most 4 * MIB;
    /// One answer from a source or a provider.
    answer_bytes = 4 * MIB, at most 32 * MIB;
    /// The nesting of any JSON document.
    json_depth = 64, at most crate::json::MAX_DEPTH as u64;
    /// Distinct reads in one step.
    reads_per_step = 32, at most 256;
    /// Effects declared in one step.
    effects_per_step = 64, at most 1024;
    /// Events queued or held on one instance.
    queued_events = 10_000, at most 100_000;
    /// Effects of one instance that have not ended.
    open_effects = 10_000, at most 100_000;
    /// Open members at which a group is not asked for more.
    open_members = 1_000, at most 100_000;
    /// Timers armed on one instance.
    timers = 64, at most 1024;
    /// Steps, endings and changes to tasks that an instance's history keeps, besides those of the
    /// last week.
    history_entries = 1_000, at most 1_000_000_000;
    /// Events that are being taken in or decided at once.
    concurrent_events = 1024, at most 1_000_000;
    /// Events that are taken in a second, on each host.
    events_per_second = 50_000, at most 10_000_000;
    /// The bytes of its records and components. Past it nothing new is taken in, and what was
    /// accepted goes on.
    storage_bytes = 100 * 1024 * MIB, at most 1024 * 1024 * 1024 * MIB;
    /// Source reads in flight.
    concurrent_reads = 64, at most 10_000;
    /// Attempts in flight, over all connectors.
    concurrent_effects = 512, at most 10_000;
    /// Waits and streams that are open at once, on each host.
    waiters = 6_000, at most 1_000_000;
    /// Workflows, and likewise each of sources, connectors, secrets, hooks, schedules, tokens and
    /// notes.
    resources = 1_000, at most 100_000;
    /// People in its directory.
    people = 5_000, at most 100_000;
}

#[doc(hidden)]
impl Limits {
    pub fn depth(&self) -> usize {
        self.json_depth as usize
    }

    pub fn step_time(&self) -> Span {
        Span::from_millis(self.step_millis)
    }
}
