//! `awk`: POSIX's language, with gawk's common additions.

mod array;
mod ast;
mod builtin;
mod error;
mod escape;
mod lexer;
mod machine;
mod number;
mod options;
mod parser;
mod printf;
mod reader;
mod record;
mod regex;
mod special;
mod split;
mod streams;
mod text;
mod value;

use std::process;

use machine::Machine;
use options::Request;

const FAILURE: i32 = 2;

fn main() {
    start::enter_working_directory();
    let message = match options::parse() {
        Ok(Request::Print(text)) => return print!("{text}"),
        Ok(Request::Run(options)) => {
            text::use_utf8(!options.counts_bytes);
            match parser::parse(&options.source) {
                // Exiting here saves freeing every element of every array.
                Ok(program) => process::exit(Machine::new(&program, &options).run()),
                Err(error) => error.describe(&options.source_name, &options.source),
            }
        }
        Err(message) => message,
    };
    eprintln!("awk: {message}");
    process::exit(FAILURE);
}
