//! The links in people's notifications, and the page behind them, without a browser.

mod approving;
pub mod desk;
mod handoffs;
mod settings;
mod sign_in;
mod validity;
