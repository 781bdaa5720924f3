fn main() -> std::io::Result<()> {
    cilica_digest::record()
}
