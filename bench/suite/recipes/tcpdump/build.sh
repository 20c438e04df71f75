# tcpdump's configure looks for libpcap in the folder beside its own.
mkdir libpcap tcpdump
cd libpcap
"$SRC/libpcap/configure" --cache-file=config.cache --disable-shared --with-pcap=null --without-libnl \
	--disable-dbus --disable-bluetooth --disable-usb --disable-rdma --disable-netmap --without-dpdk
make libpcap.a pcap-config
cp -r "$SRC/libpcap/pcap" "$SRC/libpcap"/pcap*.h .
cd ../tcpdump
"$SRC/tcpdump/configure" --cache-file=config.cache --without-crypto --without-cap-ng --without-smi
make tcpdump
cp tcpdump "$OUT"
