"""Method calls and attributes: a small kernel whose tasks pass packets to each other, by priority."""

PACKETS = 25_000


class Packet:
    def __init__(self, number: int) -> None:
        self.number = number
        self.payload = [0, 0, 0, 0]
        self.next: Packet | None = None


class Task:
    def __init__(self) -> None:
        self.first: Packet | None = None
        self.last: Packet | None = None
        self.is_held = False
        self.receiver = self
        self.handled = 0

    def is_ready(self) -> bool:
        return self.first is not None and not self.is_held

    def enqueue(self, packet: Packet) -> None:
        packet.next = None
        if self.last is None:
            self.first = packet
        else:
            self.last.next = packet
        self.last = packet

    def run(self) -> None:
        packet = self.first
        assert packet is not None
        self.first = packet.next
        if self.first is None:
            self.last = None
        self.handled += 1
        self.handle(packet)
        self.receiver.enqueue(packet)

    def handle(self, packet: Packet) -> None:
        raise NotImplementedError


class Writer(Task):
    def handle(self, packet: Packet) -> None:
        for place in range(len(packet.payload)):
            packet.payload[place] = (self.handled + place * packet.number) % 26


class Router(Task):
    def __init__(self, devices: list[Task]) -> None:
        super().__init__()
        self.devices = devices

    def handle(self, packet: Packet) -> None:
        self.receiver = self.devices[packet.payload[1] % len(self.devices)]


class Device(Task):
    def __init__(self) -> None:
        super().__init__()
        self.checksum = 0

    def handle(self, packet: Packet) -> None:
        self.checksum = (self.checksum * 31 + packet.payload[3]) % 65_521
        self.is_held = packet.payload[0] % 3 == 0


def main() -> None:
    devices = [Device(), Device(), Device()]
    writer, router = Writer(), Router(list(devices))
    writer.receiver = router
    for device in devices:
        device.receiver = writer
    for number in range(6):
        writer.enqueue(Packet(number))

    by_priority: list[Task] = [*devices, router, writer]
    idle = 0
    while writer.handled < PACKETS:
        for task in by_priority:
            if task.is_ready():
                task.run()
                break
        else:
            devices[idle % len(devices)].is_held = False
            idle += 1
    print(idle, [device.checksum for device in devices])


main()
