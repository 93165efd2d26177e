fn main() {
    let _ = pagination_runtime::Paginator::new(&[7; 32]).unwrap().encrypt();
}
