//! health

use std::sync::Arc;

use crate::instances::Instances;

pub fn start(_instances: Arc<Instances>) {}
