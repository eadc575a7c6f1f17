// A design around a core: a shift register feeds it from one pin, and LEDs show each class.
// Take the parameters from the core's core.json.
module top #(
  parameter INPUT_BYTES_PER_BEAT = 1, BEATS_PER_SAMPLE = 1, OUTPUT_BYTES_PER_BEAT = 8, ADDRESS_BITS = 12
) (
  input clock, input serial, output reg [3:0] leds = 0
);
  reg [4:0] age = 0;
  reg [15:0] beat = 0;
  reg [8*INPUT_BYTES_PER_BEAT-1:0] features = 0;
  wire [8*OUTPUT_BYTES_PER_BEAT-1:0] result;
  wire running = age[4], last = beat == BEATS_PER_SAMPLE - 1;
  wire ready, answers, answer_ends;
  reg first = 1;

  always @(posedge clock) begin
    age <= age + !running;
    if (running && ready) begin
      features <= {features, serial};
      beat <= last ? 0 : beat + 1;
    end
    if (answers) first <= answer_ends;
    if (answers && first) leds <= result[3:0];
  end

  // The netlist is not optimised again, so every input needs a value, even those of an idle bus.
  birdwing_core core (
    .aclk(clock), .aresetn(running),
    .s_axis_tdata(features), .s_axis_tvalid(running), .s_axis_tlast(last), .s_axis_tready(ready),
    .m_axis_tdata(result), .m_axis_tvalid(answers), .m_axis_tlast(answer_ends), .m_axis_tready(1'b1),
    .s_axil_awaddr({ADDRESS_BITS{1'b0}}), .s_axil_awvalid(1'b0),
    .s_axil_wdata(32'b0), .s_axil_wstrb(4'b0), .s_axil_wvalid(1'b0), .s_axil_bready(1'b0),
    .s_axil_araddr({ADDRESS_BITS{1'b0}}), .s_axil_arvalid(1'b0), .s_axil_rready(1'b0)
  );
endmodule
