//! PTX's grammar: text to a tree that borrows from it. Instructions get their meaning in `decode`.

mod debug;
mod lexer;
mod parser;
mod tree;

pub use parser::parse;
pub use tree::*;
