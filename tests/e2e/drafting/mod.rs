//! The examples that use a model, with one and without.

mod appointment;
mod inbox;
mod inbox_handoffs;
mod invoice;
mod shop;
