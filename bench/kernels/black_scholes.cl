// The polynomial approximation of Abramowitz and Stegun.
float normal_cdf(float x) {
    float t = 1.0f / (1.0f + 0.2316419f * fabs(x));
    float series =
        t * (0.31938153f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    float tail = 0.39894228f * exp(-0.5f * x * x) * series;
    return x > 0.0f ? 1.0f - tail : tail;
}

__kernel void black_scholes(__global const float *spots, __global const float *strikes,
                            __global const float *years, __global float *calls, __global float *puts,
                            float rate, float volatility, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float spot = spots[i], strike = strikes[i], time = years[i];
    float spread = volatility * sqrt(time);
    float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
    float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    float discounted = strike * exp(-rate * time);
    calls[i] = spot * n1 - discounted * n2;
    puts[i] = discounted * (1.0f - n2) - spot * (1.0f - n1);
}
