//! What variables and expressions hold.

use std::rc::Rc;

use crate::array::{Array, Key};
use crate::number;
use crate::text::Text;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    Number(f64),
    String(Text),
    /// Text from outside the program, which is compared as a number if it looks like one.
    Input(Text),
    Array(Array),
    /// A parameter whose argument was unset. If the function uses it as an array, the argument becomes that array.
    Untyped(Rc<Place>),
}

/// Something that can be assigned to.
#[derive(Clone)]
pub enum Place {
    /// An index into the machine's variables.
    Variable(usize),
    Element(Array, Key),
    Field(usize),
    FieldCount,
}

impl Value {
    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::String(text) | Self::Input(text) => number::leading(text),
            _ => 0.0,
        }
    }

    /// Returns the value's number, or `None` if the value is compared as a string.
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Input(text) => number::whole(text),
            Self::String(_) | Self::Array(_) => None,
            Self::Unset | Self::Untyped(_) => Some(0.0),
        }
    }

    pub fn is_true(&self) -> bool {
        match (self.numeric(), self) {
            (Some(number), _) => number != 0.0,
            (None, Self::String(text) | Self::Input(text)) => !text.is_empty(),
            (None, _) => false,
        }
    }

    /// Appends the value as text to `output`. `format` applies to numbers that are not integers.
    pub fn write(&self, output: &mut Vec<u8>, format: &[u8]) {
        match self {
            Self::Number(number) => number::write(output, *number, format),
            Self::String(text) | Self::Input(text) => output.extend_from_slice(text),
            _ => {}
        }
    }

    pub fn into_text(self, format: &[u8]) -> Text {
        match self {
            Self::String(text) | Self::Input(text) => text,
            Self::Number(number) => {
                let mut bytes = Vec::new();
                number::write(&mut bytes, number, format);
                bytes.into()
            }
            _ => Text::default(),
        }
    }

    pub fn string(text: impl Into<Text>) -> Self {
        Self::String(text.into())
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

impl From<bool> for Value {
    fn from(is_true: bool) -> Self {
        Self::Number(u8::from(is_true).into())
    }
}
