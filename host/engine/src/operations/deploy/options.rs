//! How a version is activated.

/// How a version is activated. By default, one that would harm instances is refused.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DeployOptions {
    /// Answers as the activation would, and stores nothing.
    pub dry_run: bool,
    /// Confirms a shorter `keep_for`, by which final instances are removed sooner.
    pub shorten_retention: bool,
    /// Goes back to an earlier version although instances have timers, open effects, waiting events
    /// or data that it does not know. It does nothing for a new version.
    pub force: bool,
    /// Makes it the workflow's shadow in place of activating it. It decides this share of the live
    /// events, which is above 0 and at most 1.
    pub shadow: Option<f64>,
}
