//! bulk

use std::sync::Arc;

use crate::Engine;

pub fn start(_engine: &Arc<Engine>) {}
