for file in dns_udp.pcap dns_tcp.pcap icmpv6.pcap; do
	cp "$SRC/tcpdump/tests/$file" .
done
