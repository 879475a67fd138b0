//! The tables of `unzip -l` and `unzip -v`.

use super::archive::{Member, saving};
use crate::files::format_time;

pub fn short(members: &[&Member], with_frame: bool) {
    if with_frame {
        println!("  Length      Date    Time    Name\n---------  ---------- -----   ----");
    }
    for member in members {
        println!("{:9}  {}   {}", member.size, time(member), member.name);
    }
    if with_frame {
        let size: u64 = members.iter().map(|member| member.size).sum();
        println!("---------{0:21}-------\n{size:9}{0:21}{1}", "", count(members));
    }
}

pub fn long(members: &[&Member], with_frame: bool) {
    if with_frame {
        println!(" Length   Method    Size  Cmpr    Date    Time   CRC-32   Name");
        println!("--------  ------  ------- ---- ---------- ----- --------  ----");
    }
    for member in members {
        let method = match member.method.as_u16() {
            0 => "Stored".to_owned(),
            8 => "Defl:N".to_owned(),
            12 => "BZip2".to_owned(),
            other => format!("Unk:{other:03}"),
        };
        let Member { size, checksum, name, .. } = member;
        let compressed = member.data.len() as u64;
        let saved = percentage(*size, compressed);
        println!("{size:8}  {method:7}{compressed:8} {saved:3}% {} {checksum:08x}  {name}", time(member));
    }
    if with_frame {
        let size = members.iter().map(|member| member.size).sum();
        let compressed = members.iter().map(|member| member.data.len() as u64).sum();
        println!("--------          -------  ---{:28}-------", "");
        println!("{size:8}{compressed:17} {:3}%{:28}{}", percentage(size, compressed), "", count(members));
    }
}

/// Returns the percentage that compression saved. As in Info-ZIP's `unzip`, the figure is rounded twice.
fn percentage(size: u64, compressed: u64) -> i64 {
    (saving(size, compressed, 1000.0) / 10.0).round() as i64
}

fn time(member: &Member) -> String {
    format_time(member.modified, "%F %H:%M")
}

fn count(members: &[&Member]) -> String {
    format!("{} file{}", members.len(), if members.len() == 1 { "" } else { "s" })
}
