//! The numbers that a schema allows.

use serde_json::Value;
use stateward_rules::json::Tree;

/// The largest integer that JavaScript holds exactly.
pub const SAFE: f64 = 9_007_199_254_740_991.0;

#[derive(Clone, Copy)]
pub struct Range {
    pub low: f64,
    pub high: f64,
    grain: f64,
}

impl Range {
    pub fn of(schema: &Value, whole: bool) -> Self {
        let (floor, ceiling) = match schema["format"].as_str() {
            Some("int32") => (f64::from(i32::MIN), f64::from(i32::MAX)),
            Some("uint32" | "uint") => (0.0, f64::from(u32::MAX)),
            _ => (-SAFE, SAFE),
        };
        let grain = schema["multipleOf"]
            .as_f64()
            .unwrap_or(if whole { 1.0 } else { 1.0 / 64.0 });
        let bound = |inclusive: &str, exclusive: &str, inward: f64| {
            schema[inclusive]
                .as_f64()
                .or_else(|| Some(schema[exclusive].as_f64()? + inward))
        };
        Self {
            low: bound("minimum", "exclusiveMinimum", grain).unwrap_or(floor),
            high: bound("maximum", "exclusiveMaximum", -grain).unwrap_or(ceiling),
            grain,
        }
    }

    pub fn nearest(self, number: f64) -> Tree {
        // Adding zero turns -0 into 0.
        let number = (number.max(self.low).min(self.high) / self.grain).round() * self.grain + 0.0;
        if number.is_finite() {
            Tree::Number(number.to_string())
        } else {
            Tree::Null
        }
    }
}
