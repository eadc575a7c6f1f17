// Plays batches of stream beats and bus operations into a core, and logs what comes back, so that
// Python runs once a batch and not once a clock. player.py is the other half.
//
// Defines: CORE, the core's module; IN_BYTES and OUT_BYTES, the widths of its streams; BUS, if it
// has an AXI4-Lite port.
`timescale 1ns / 1ps

module birdwing_player;
  localparam IN_BITS = 8 * `IN_BYTES, OUT_BITS = 8 * `OUT_BYTES, OUT_WORDS = (`OUT_BYTES + 7) / 8;

  // Python uses the py_ signals and no others. None feeds the core without a register between,
  // or Verilator would evaluate the core again at every step.
  reg py_feed = 0;   // Set: play the file "beats". It clears once the last beat is on offer.
  reg py_bus = 0;    // Set: play the file "operations". It clears with the last reply.
  reg py_flush = 0;  // Set: flush the logs. It clears when they are on disk.
  reg py_reset = 1;
  reg py_owed = 0;   // A beat is on offer, or a frame still lacks its result.
  reg py_stalled = 0, py_bus_stalled = 0;
  // Chances in 65,536, at each clock, that the source or the sink stops or starts again.
  reg [16:0] py_source_stop = 0, py_source_start = 65536, py_sink_stop = 0, py_sink_start = 65536;
  reg [63:0] py_random = 1;
  reg [63:0] py_patience = 1000;
  reg [63:0] py_trace_from = 0;
  reg [63:0] py_clock = 0;
  reg [63:0] py_free_clocks = 0;  // Those at which neither the source nor the sink held back.

  reg aclk = 0, aresetn = 0;
  always #5 aclk = !aclk;

  reg [IN_BITS-1:0] s_axis_tdata = 0;
  reg s_axis_tvalid = 0, s_axis_tlast = 0, m_axis_tready = 1;
  wire [OUT_BITS-1:0] m_axis_tdata;
  wire s_axis_tready, m_axis_tvalid, m_axis_tlast, m_axis_tuser;

  reg [31:0] address = 0, wdata = 0;
  reg awvalid = 0, wvalid = 0, arvalid = 0;
  wire [31:0] rdata;
  wire [1:0] bresp, rresp;
  wire awready, wready, bvalid, arready, rvalid;

  `CORE core (
      .aclk(aclk), .aresetn(aresetn),
      .s_axis_tdata(s_axis_tdata), .s_axis_tvalid(s_axis_tvalid),
      .s_axis_tready(s_axis_tready), .s_axis_tlast(s_axis_tlast),
      .m_axis_tdata(m_axis_tdata), .m_axis_tvalid(m_axis_tvalid), .m_axis_tready(m_axis_tready),
      .m_axis_tlast(m_axis_tlast), .m_axis_tuser(m_axis_tuser)
`ifdef BUS
      , .s_axil_awaddr(address), .s_axil_awvalid(awvalid), .s_axil_awready(awready),
      .s_axil_wdata(wdata), .s_axil_wstrb(4'hf), .s_axil_wvalid(wvalid), .s_axil_wready(wready),
      .s_axil_bresp(bresp), .s_axil_bvalid(bvalid), .s_axil_bready(1'b1),
      .s_axil_araddr(address), .s_axil_arvalid(arvalid), .s_axil_arready(arready),
      .s_axil_rdata(rdata), .s_axil_rresp(rresp), .s_axil_rvalid(rvalid), .s_axil_rready(1'b1)
`endif
  );

  // A record's first byte holds flags: bit 0 ends the file; bit 1 is tlast, or makes a write;
  // bit 2 marks a beat for which a result is owed, and from which its latency counts.
  reg [8+IN_BITS-1:0] beat;
  reg [8+32+32-1:0] operation;
  reg [64*OUT_WORDS-1:0] result;
  reg [63:0] random, quiet = 0, bus_quiet = 0;
  reg opens = 0, source_on = 1, offering = 0, bus_busy = 0, tracing = 0;
  integer beats = 0, operations = 0, starts, results, replies, owed = 0, word, count;

  initial begin
    starts = $fopen("starts", "a");
    results = $fopen("results", "a");
    replies = $fopen("replies", "a");
  end

  always @(posedge aclk) begin
    py_clock <= py_clock + 1;
    aresetn <= !py_reset;

    random = py_random ^ (py_random << 13);
    random = random ^ (random >> 7);
    random = random ^ (random << 17);
    py_random <= random;
    source_on = source_on ? random[15:0] >= py_source_stop : random[15:0] < py_source_start;
    m_axis_tready <= m_axis_tready ? random[47:32] >= py_sink_stop : random[47:32] < py_sink_start;

    if (source_on && m_axis_tready) begin
      py_free_clocks <= py_free_clocks + 1;
      quiet = quiet + 1;
    end
    bus_quiet = bus_busy ? bus_quiet + 1 : 0;

    if (aresetn && s_axis_tvalid && s_axis_tready) begin
      if (opens) $fwrite(starts, "%h\n", py_clock);
      owed = owed + opens;
      offering = 0;
      quiet = 0;
      // The core must ignore what stands on the port during a gap.
      s_axis_tdata <= ~s_axis_tdata;
      s_axis_tlast <= !s_axis_tlast;
    end

    if (aresetn && m_axis_tvalid && m_axis_tready) begin
      result = m_axis_tdata;
      $fwrite(results, "%h%h", py_clock, {6'b0, m_axis_tuser, m_axis_tlast});
      for (word = OUT_WORDS - 1; word >= 0; word = word - 1)
        $fwrite(results, "%h", result[64*word+:64]);
      $fwrite(results, "\n");
      if (m_axis_tlast && owed > 0) begin
        owed = owed - 1;
        quiet = 0;
      end
    end

    if (awready) awvalid <= 0;
    if (wready) wvalid <= 0;
    if (arready) arvalid <= 0;
    if (bus_busy && (operation[65] ? bvalid : rvalid)) begin
      $fwrite(replies, "%h%h\n", py_clock, operation[65] ? {6'b0, bresp, 32'b0} : {6'b0, rresp, rdata});
      bus_busy = 0;
      bus_quiet = 0;
      if (operation[65] || !operation[64]) quiet = 0;  // A load may hold the stream up.
    end

    if (py_reset) begin
      if (beats != 0) $fclose(beats);
      if (operations != 0) $fclose(operations);
      {beats, operations, owed, offering, bus_busy} = 0;
      {py_feed, py_bus, awvalid, wvalid, arvalid} <= 0;
    end else begin
      if (py_feed && source_on && !offering) begin
        if (beats == 0) beats = $fopen("beats", "rb");
        count = $fread(beat, beats);
        {s_axis_tlast, s_axis_tdata} <= {beat[IN_BITS+1], beat[IN_BITS-1:0]};
        offering = 1;
        opens = beat[IN_BITS+2];
        if (beat[IN_BITS]) begin
          $fclose(beats);
          beats = 0;
          py_feed <= 0;
        end
      end

      if (py_bus && !bus_busy) begin
        if (operations != 0 && operation[64]) begin
          $fclose(operations);
          operations = 0;
          py_bus <= 0;
        end else begin
          if (operations == 0) operations = $fopen("operations", "rb");
          count = $fread(operation, operations);
          {address, wdata} <= operation[63:0];
          {awvalid, wvalid, arvalid} <= operation[65] ? 3'b110 : 3'b001;
          bus_busy = 1;
        end
      end
    end
    s_axis_tvalid <= offering;

    if (!offering && owed == 0) quiet = 0;
    py_owed <= offering || owed != 0;
    py_stalled <= quiet > py_patience;
    py_bus_stalled <= bus_quiet > py_patience;

    if (py_flush) begin
      $fflush(starts);
      $fflush(results);
      $fflush(replies);
      py_flush <= 0;
    end

`ifdef TRACE
    if (py_clock >= py_trace_from && !tracing) begin
      tracing = 1;
      $dumpfile("waveform.vcd");
      $dumpvars(`TRACE, birdwing_player);
    end
`endif
  end
endmodule
