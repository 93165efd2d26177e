//! A walk in batches does not grow with the list.

use std::process::Command;

use super::*;

diesel::table! { numbers { id -> BigInt } }

#[derive(Queryable, Selectable, Paginate)]
struct Number {
    #[tiebreak]
    id: i64,
}

/// Each walk runs in a process of its own, which is this test again with the walk in its environment.
#[test]
fn a_million_rows_take_no_more_memory_than_a_tenth_of_them() {
    if let (Ok(url), Ok(rows)) = (std::env::var("WALK_URL"), std::env::var("WALK_ROWS")) {
        let (mut conn, rows) = (Conn::establish(&url).unwrap(), rows.parse::<i64>().unwrap());
        let batches = numbers::table.filter(numbers::id.lt(rows)).in_batches::<Number>(1_000).iter(&mut conn);
        let sum: i64 = batches.flat_map(Result::unwrap).map(|number: Number| number.id).sum();
        assert_eq!(sum, rows * (rows - 1) / 2);
        return println!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
    }
    let digits: Vec<String> = (0..1000).map(|digit| format!("({digit})")).collect();
    let (database, _) = Database::with(&format!(
        "CREATE TABLE digits (d BIGINT PRIMARY KEY); INSERT INTO digits VALUES {};
         CREATE TABLE numbers (id BIGINT PRIMARY KEY);
         INSERT INTO numbers SELECT high.d * 1000 + low.d FROM digits high, digits low ORDER BY 1",
        digits.join(", ")
    ));
    let peak = |rows: &str| -> f64 {
        let mut walk = Command::new(std::env::current_exe().unwrap());
        walk.args([module_path!().split_once("::").unwrap().1, "--nocapture"]);
        let output = walk.env("WALK_URL", &database.url).env("WALK_ROWS", rows).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let status = String::from_utf8(output.stdout).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let (tenth, whole) = (peak("100000"), peak("1000000"));
    println!("{KIND:?}: {tenth} kB and {whole} kB");
    assert!(whole <= 1.2 * tenth, "{tenth} kB and {whole} kB");
}
