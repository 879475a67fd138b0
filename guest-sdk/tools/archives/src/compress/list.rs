//! The table of `gzip -l`.

use super::options::Options;
use super::stream::Summary;
use crate::files::format_time;

#[derive(Default)]
pub struct Table {
    total: Summary,
    has_rows: bool,
}

impl Table {
    pub fn print_row(&mut self, options: &Options, summary: Summary, name: &str, modified: i64) {
        if !self.has_rows && !options.quiet {
            let details = if options.verbose { "method  crc     date  time  " } else { "" };
            println!("{details}{:>19} {:>19}  ratio uncompressed_name", "compressed", "uncompressed");
        }
        if options.verbose {
            print!("defla {:08x} {} ", summary.checksum, format_time(modified, "%b %e %H:%M"));
        }
        print_sizes(&summary, name);
        self.has_rows = true;
        self.total.compressed += summary.compressed;
        self.total.plain += summary.plain;
        self.total.header = summary.header;
    }

    pub fn print_total(&self, options: &Options) {
        if options.operands.len() > 1 && self.total.plain > 0 && !options.quiet {
            print!("{:1$}", "", if options.verbose { 28 } else { 0 });
            print_sizes(&self.total, "(totals)");
        }
    }
}

fn print_sizes(summary: &Summary, name: &str) {
    println!("{:19} {:19} {} {name}", summary.compressed, summary.plain, summary.saving());
}
