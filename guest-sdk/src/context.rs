//! What a step shares with its handler's capabilities.

use std::{cell::RefCell, rc::Rc};

use crate::{
    draft::{Draft, ProposalOptions},
    wire::Facts,
};

/// Other crates cannot name it.
pub struct Context {
    pub(crate) facts: Rc<dyn Facts>,
    pub(crate) is_host_event: bool,
    pub(crate) effects: RefCell<Vec<Draft>>,
    pub(crate) options: RefCell<ProposalOptions>,
}
