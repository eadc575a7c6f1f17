// An I2S microphone on the left channel, which plays words.hex to the module `listener`, and a
// UART that prints each byte that comes back, with the LEDs. It also prints what the core takes.
module microphone_bench;
  parameter WORDS = 1;
  localparam BIT = 24;  // Of the UART: 12 clocks.

  reg clk = 0, sd = 1;
  wire sck, ws, tx;
  wire [4:0] leds;
  listener listener (.clk(clk), .rst(1'b0), .sck(sck), .ws(ws), .sd(sd), .leds(leds), .tx(tx));
  always #1 clk = !clk;

  reg [23:0] words [0:WORDS-1];
  initial $readmemh("words.hex", words);

  // It reads WS as SCK rises, and drives SD as SCK falls. Outside its word the line carries noise.
  reg ws_before = 1;
  integer played = -1, bits_left = 0;
  always @(posedge sck) begin
    if (ws_before && !ws) begin
      played = played + 1;
      bits_left = 24;
      if (played == WORDS) $finish;
    end
    ws_before = ws;
  end
  always @(negedge sck) begin
    sd <= bits_left != 0 ? words[played][bits_left - 1] : $random;
    if (bits_left != 0) bits_left = bits_left - 1;
  end

  always @(posedge clk)
    if (listener.core.s_axis_tvalid && listener.core.s_axis_tready)
      $display("sample %0d", $signed(listener.core.s_axis_tdata));

  reg [7:0] received;
  always @(negedge tx) begin
    #(BIT / 2);
    repeat (8) #BIT received = {tx, received[7:1]};
    #BIT if (tx) $display("heard %0d %0d", received, leds);
  end
endmodule
