"""The terminals' wire protocols, JT/T 808 and GB/T 32960, as pure code.

Each has a `Splitter` that cuts a stream into frames, `unwrap` for a frame's header, `parse` for its body, and `wrap` to
write one. Both give a `frame.Frame`, whose status tells of any fault. Others may use these, and `jt808_packets.Joiner`.
"""
